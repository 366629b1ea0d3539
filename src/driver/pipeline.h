#pragma once

#include <cstdint>
#include <string>

#include "intarsia/options.h"
#include "ir/function.h"
#include "runtime/program.h"

namespace intarsia::driver {

/// Compiles a graph.
runtime::Program build_program(const ir::Function& graph, const CompileOptions& options);

/// The points at which the compiler's work can be shown.
enum class Stage : uint8_t {
  Graph,     ///< The simplified graph.
  Plan,      ///< The graph with its fused groups and layouts.
  Kernel,    ///< The lowered kernel IR.
  Source,    ///< LLVM IR.
  Assembly,  ///< The target's assembly language.
};

/// Compiles a graph as far as `stage`, and returns it as text.
std::string emit(const ir::Function& graph, const CompileOptions& options, Stage stage);

/// Text that differs whenever `options.target` resolves to a machine that would get other code.
/// Throws if the target or a name in `options.disable` is unknown.
std::string target_identity(const CompileOptions& options);

}  // namespace intarsia::driver
