#include "driver/pipeline.h"

#include "driver/assemble.h"
#include "driver/passes.h"
#include "driver/report.h"
#include "ir/text.h"
#include "support/error.h"
#include "target/llvm/compile.h"

namespace intarsia::driver {

runtime::Program build_program(const ir::Function& graph, const CompileOptions& options) {
  return assemble(Compilation(graph, options));
}

std::string emit(const ir::Function& graph, const CompileOptions& options, Stage stage) {
  const machine::Cpu cpu = resolve_target(options);
  if (stage == Stage::Graph) return to_string(simplify(graph, options));
  if (stage == Stage::Plan)
    return to_string(make_plan(slice(simplify(graph, options), options).graph, options));

  const Compilation compilation(graph, options);
  const char comment = stage == Stage::Source ? ';' : '#';
  std::string text;
  for (size_t number = 0; number < compilation.kernels.size(); ++number) {
    for (size_t step = 0; step < compilation.steps.size(); ++step) {
      if (compilation.steps[step].kernel != number) continue;
      text += fmt::format("{} kernel {}: {}\n", comment, step, describe_nodes(compilation.plan.chains[step]));
    }
    const ir::Function& kernel = compilation.kernels[number];
    text += stage == Stage::Kernel   ? to_string(kernel)
            : stage == Stage::Source ? target::to_llvm_ir(kernel, cpu)
                                     : target::to_assembly(kernel, cpu);
    text += "\n";
  }
  return text;
}

std::string target_identity(const CompileOptions& options) { return to_string(resolve_target(options)); }

}  // namespace intarsia::driver
