#include "cli/commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <vector>

#include "cli/feeds.h"
#include "cli/npy.h"
#include "cli/text.h"
#include "driver/compile.h"
#include "driver/verify.h"
#include "runtime/format.h"
#include "support/dispatch.h"
#include "support/error.h"

namespace intarsia::cli {
namespace {

std::string first_elements(const Tensor& tensor) {
  constexpr int64_t kShown = 6;
  return dispatch(tensor.type(), [&]<class T>(T) {
    const auto first = tensor.elements<T>().first(std::min(tensor.size(), kShown));
    const std::vector<Standard<T>> shown(first.begin(), first.end());
    return fmt::format("[{}{}]", fmt::join(shown, ", "), tensor.size() > kShown ? ", ..." : "");
  });
}

std::string summary(const driver::Deviation& deviation) {
  return fmt::format("{}: largest error {:.3g}, which is {:.3g} of the tolerance", one_line(deviation.name),
                     deviation.largest_error, deviation.share_of_tolerance);
}

}  // namespace

runtime::Program open_program(const Arguments& arguments) {
  const CompileOptions& options = arguments.options;
  if (!runtime::is_saved_program(arguments.model)) return driver::compile_program(arguments.model, options);
  check<InvalidInput>(
      options.target == CompileOptions().target && options.disable.empty() && options.outputs.empty() &&
          std::get<LayoutTable>(options.layouts).empty() && options.io_layouts.empty(),
      "'{}' is already compiled, so --target, --outputs, --layout, --io-layout and --disable cannot apply",
      arguments.model.string());
  const bool makes_inputs = arguments.inputs.empty() && arguments.timed && !arguments.json;
  check<InvalidInput>(
      options.shapes.empty() || makes_inputs,
      "'{}' is already compiled, so --shape can only size random inputs, and this call makes none",
      arguments.model.string());
  return runtime::load_program(arguments.model);
}

Model open_model(const Arguments& arguments) { return {open_program(arguments), arguments.options.threads}; }

void run_command(const Arguments& arguments) {
  const Model model = open_model(arguments);
  const std::vector<Tensor> results = model.run(make_feeds(model, arguments));
  if (arguments.output) {
    std::error_code error;
    std::filesystem::create_directories(*arguments.output, error);
    check<InvalidInput>(!error, "cannot make the folder '{}': {}", arguments.output->string(),
                        error.message());
  }

  const std::vector<TensorInfo> outputs = model.outputs();
  const std::vector<std::string> files = npy_file_names(outputs);
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string description = describe(outputs[i].name, results[i]);
    if (arguments.output) {
      const std::filesystem::path path = *arguments.output / files[i];
      write_npy(path, results[i]);
      fmt::print("{} -> {}\n", description, path.string());
    } else {
      fmt::print("{} = {}\n", description, first_elements(results[i]));
    }
  }
}

void compile_command(const Arguments& arguments) {
  const CompileOptions& options = arguments.options;
  if (arguments.emit) {
    fmt::print("{}", driver::emit(driver::import_graph(arguments.model, options), options, *arguments.emit));
  }
  if (arguments.output) {
    runtime::save_program(driver::compile_program(arguments.model, options), *arguments.output);
  }
}

void verify_command(const Arguments& arguments) {
  // A plain run first refuses wrong inputs in the usual words, and before the slow evaluator starts.
  const Model model = compile(arguments.model, arguments.options);
  const Feeds feeds = make_feeds(model, arguments);
  model.run(feeds);

  std::vector<Tensor> inputs;
  for (const TensorInfo& input : model.inputs()) inputs.push_back(feeds.at(input.name));
  const driver::Verdict verdict =
      driver::verify(driver::import_graph(arguments.model, arguments.options), arguments.options, inputs);
  std::vector<driver::Deviation> checked = verdict.outputs;
  if (verdict.worst_layer) checked.push_back(*verdict.worst_layer);
  for (const driver::Deviation& each : checked)
    fmt::print("{:5} {}\n", each.ok() ? "ok" : "WRONG", summary(each));
  if (verdict.first_wrong_kernel) {
    fmt::print("The first kernel that differs is {}\n", summary(*verdict.first_wrong_kernel));
  }
  check<Error>(std::ranges::all_of(checked, &driver::Deviation::ok), "the outputs differ from the reference");
}

}  // namespace intarsia::cli
