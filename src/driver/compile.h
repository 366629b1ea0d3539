#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <variant>

#include "intarsia/options.h"
#include "ir/function.h"
#include "runtime/program.h"

namespace intarsia::driver {

/// An ONNX model: its file, or its bytes.
using Source = std::variant<std::filesystem::path, std::span<const std::byte>>;

/// Reads a model, with the shapes, outputs and layouts that `options` asks for.
ir::Function import_graph(const Source& source, const CompileOptions& options);

/// Takes the program from the cache, or compiles and stores it. It need not suit this processor.
runtime::Program compile_program(const Source& source, const CompileOptions& options);

}  // namespace intarsia::driver
