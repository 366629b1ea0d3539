#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "driver/pipeline.h"
#include "intarsia/model.h"

namespace intarsia::cli {

/// A parsed command line.
struct Arguments {
  std::filesystem::path model;
  CompileOptions options;
  std::map<std::string, std::filesystem::path> inputs;
  uint64_t seed = 0;
  /// The folder for `run`'s results, or the file for `compile`'s program or `explain`'s page.
  std::optional<std::filesystem::path> output;
  std::optional<driver::Stage> emit;
  double seconds = 1;
  bool json = false;
  bool timed = true;
};

// Each command prints its results, and throws if it fails.
void run_command(const Arguments& arguments);
void compile_command(const Arguments& arguments);
void bench_command(const Arguments& arguments);
void explain_command(const Arguments& arguments);
void verify_command(const Arguments& arguments);

/// Loads a saved program, or compiles an ONNX file.
runtime::Program open_program(const Arguments& arguments);
Model open_model(const Arguments& arguments);

}  // namespace intarsia::cli
