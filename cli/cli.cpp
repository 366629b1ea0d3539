#include "cli/cli.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <exception>
#include <functional>
#include <iostream>
#include <new>
#include <utility>

#include "cli/commands.h"
#include "cli/text.h"
#include "runtime/thread_count.h"
#include "support/error.h"
#include "support/text.h"

namespace intarsia::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongCall = 2;

const std::map<std::string, driver::Stage> kStages = {
    {"graph", driver::Stage::Graph},   {"plan", driver::Stage::Plan},    {"kernel", driver::Stage::Kernel},
    {"source", driver::Stage::Source}, {"asm", driver::Stage::Assembly},
};

/// Adds an option that may be repeated and reads NAME=VALUE, and whose values `parse` translates.
template <class Value, class Parse>
CLI::Option* add_assignments(CLI::App& command, const std::string& flag, std::map<std::string, Value>& values,
                             Parse parse, const std::string& help) {
  const auto assign = [flag, &values, parse](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const size_t equals = text.find('=');
      if (equals == std::string::npos) throw CLI::ValidationError(flag, "expected NAME=VALUE, got " + text);
      const std::string name = text.substr(0, equals);
      if (!values.emplace(name, parse(text.substr(equals + 1))).second) {
        throw CLI::ValidationError(flag, name + " is given twice");
      }
    }
  };
  return command.add_option_function<std::vector<std::string>>(flag, assign, help)->allow_extra_args(false);
}

/// "1,3,224,224" or "1x3x224x224". A scalar's shape is empty.
std::vector<int64_t> parse_shape(std::string_view text) {
  std::vector<int64_t> shape;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view number = rest.substr(0, rest.find_first_of(",x"));
    const auto [end, error] = std::from_chars(number.begin(), number.end(), shape.emplace_back());
    if (error != std::errc() || end != number.end() || shape.back() < 0) {
      throw CLI::ValidationError("--shape", fmt::format("expected sizes such as 1,3,224,224, got {}", text));
    }
    rest.remove_prefix(std::min(rest.size(), number.size() + 1));
  }
  return shape;
}

/// "NHWC,OHWI", or "NHWC,,NCHW4c" to skip an entry.
LayoutList parse_layouts(std::string_view text) {
  LayoutList layouts(1);
  for (const char c : text) {
    if (c == ',') {
      layouts.emplace_back();
    } else {
      layouts.back() += c;
    }
  }
  return layouts;
}

/// Adds a subcommand that takes a model and the options of `compile`.
CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help, Arguments& arguments,
                      void (*action)(const Arguments&)) {
  CLI::App& command = *app.add_subcommand(name, help);
  CompileOptions& options = arguments.options;
  command
      .add_option("model", arguments.model, "An ONNX file; for run, bench and explain, also a saved program")
      ->type_name("FILE")
      ->required();
  command.add_option("--target", options.target,
                     "cpu (this processor), cpu:avx2, cpu:avx2-vnni, cpu:avx512 or cpu:avx512-vnni");
  command.add_option("--threads", options.threads, "By default, what affinity and the cgroup quota allow")
      ->check(CLI::Range(1, runtime::kMostThreads).description(""));
  add_assignments(command, "--shape,--shapes", options.shapes, parse_shape,
                  "Fixes the free sizes of an input")
      ->type_name("NAME=1,3,224,224");
  command.add_option("--outputs", options.outputs, "Tensors to return in place of the model's outputs")
      ->type_name("NAME,...")
      ->allow_extra_args(false)
      ->delimiter(',');
  add_assignments(command, "--layout,--layouts", std::get<LayoutTable>(options.layouts), parse_layouts,
                  "Pins the data, weight and output layouts of an op type")
      ->type_name("OP=NHWC,OHWI");
  add_assignments(
      command, "--io-layout,--io-layouts", options.io_layouts, [](std::string text) { return text; },
      "The layout in which an input comes or an output goes")
      ->type_name("NAME=NHWC");
  command.add_option("--disable", options.disable, "Optimisations to turn off")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::IsMember(optimizations()));
  command.add_flag(
      "--no-cache", [&options](int64_t) { options.cache = false; }, "Leave the compile cache alone");
  command.callback([action, &arguments] { action(arguments); });
  return command;
}

CLI::App& with_inputs(CLI::App& command, Arguments& arguments) {
  const auto as_path = [](const std::string& text) { return std::filesystem::path(text); };
  add_assignments(command, "--input", arguments.inputs, as_path,
                  "An input. With none at all, they are random")
      ->type_name("NAME=FILE.npy");
  command.add_option("--seed", arguments.seed, "The seed of random inputs");
  return command;
}

CLI::App& with_timing(CLI::App& command, Arguments& arguments) {
  const auto set_seconds = [&arguments](double seconds) {
    // CLI11's own ranges let NaN through.
    if (!std::isfinite(seconds) || seconds < 0)
      throw CLI::ValidationError("--seconds", "expected a finite number, 0 or more");
    arguments.seconds = seconds;
  };
  command.add_option_function<double>("--seconds", set_seconds, "How long to time it for");
  return with_inputs(command, arguments);
}

void add_commands(CLI::App& app, Arguments& arguments) {
  const auto set_output = [&](const std::string& path) { arguments.output = path; };

  CLI::App& run = add_command(app, "run", "Run a model once", arguments, run_command);
  with_inputs(run, arguments)
      .add_option_function<std::string>("-o,--output", set_output, "Write the outputs here as .npy files")
      ->type_name("DIR");

  CLI::App& compile =
      add_command(app, "compile", "Save a program, or show a stage of compiling", arguments, compile_command);
  CLI::App& result = *compile.add_option_group("Result")->require_option(1, 2);
  result.add_option_function<std::string>("-o,--output", set_output, "Save the program here")
      ->type_name("FILE");
  const auto set_stage = [&](const std::string& name) { arguments.emit = kStages.at(name); };
  result.add_option_function<std::string>("--emit", set_stage, "Print this stage")
      ->check(CLI::IsMember(kStages));

  CLI::App& bench =
      add_command(app, "bench", "Time a model, and each kernel against its floor", arguments, bench_command);
  with_timing(bench, arguments);

  CLI::App& explain = add_command(app, "explain", "Show layouts, fusions and vector shapes, and why",
                                  arguments, explain_command);
  CLI::Option* json =
      with_timing(explain, arguments).add_flag("--json", arguments.json, "Print the plan as JSON");
  explain.add_option_function<std::string>("--html", set_output, "Write one self-contained page")
      ->type_name("FILE")
      ->excludes(json);
  explain.add_flag("--no-times", [&arguments](int64_t) { arguments.timed = false; }, "Do not run the model");

  with_inputs(add_command(app, "verify", "Compare with the float64 reference", arguments, verify_command),
              arguments);
}

/// CLI11 would say only that a subcommand is required.
void check_subcommand(const CLI::App& app, const std::string& word) {
  const std::vector<const CLI::App*> commands = app.get_subcommands({});
  if (word.starts_with('-') || std::ranges::contains(commands, word, &CLI::App::get_name)) return;
  throw CLI::ValidationError(fmt::format("There is no subcommand {}; the subcommands are {}", quote(word),
                                         join(commands, ", ", std::mem_fn(&CLI::App::get_name))));
}

int report(std::string_view message) {
  std::fflush(stdout);
  std::cerr << "error: " << printable(message) << '\n';
  return kFailure;
}

}  // namespace

int execute(std::vector<std::string> arguments) {
  Arguments parsed;
  CLI::App app("Intarsia compiles ONNX models and runs them.", "intarsia");
  try {
    app.set_version_flag("--version", "intarsia " INTARSIA_VERSION);
    app.require_subcommand(1);
    add_commands(app, parsed);
    if (!arguments.empty()) check_subcommand(app, arguments.front());
    std::ranges::reverse(arguments);  // As CLI11 wants them.
    app.parse(arguments);
    return std::fflush(stdout) == 0 ? 0 : report("cannot write to standard output");
  } catch (const CLI::ParseError& error) {
    const int status = app.exit(error);
    std::cout.flush();
    return status == 0 ? 0 : kWrongCall;
  } catch (const InternalError& error) {
    return report(fmt::format("this is a bug in Intarsia: {}", error.what()));
  } catch (const std::bad_alloc&) {
    return report("out of memory");
  } catch (const std::exception& error) {
    return report(error.what());
  }
}

}  // namespace intarsia::cli
