#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// A plan's JSON as plain data. Its texts hold names from the model, which nothing has escaped yet.
namespace intarsia::cli {

struct Access {
  std::string buffer, kind;
  int width = 1;
};

struct Kernel {
  std::string name;
  std::vector<std::string> nodes;
  double flops = 0, bytes = 0;
  std::vector<std::string> operand_layouts;
  std::string result_layout;
  std::vector<Access> accesses;
  /// The earlier kernels whose results it reads.
  std::vector<size_t> sources;
  std::vector<std::string> reasons;

  bool is_copy() const { return flops == 0; }
};

struct Plan {
  std::string target;
  std::vector<Kernel> kernels;
  int64_t slice_rows = 0;  ///< 0 if every batch runs whole.
};

Plan read_plan(std::string_view json);

/// "57 kernels for cpu:avx2, of which 2 only move data."
std::string summarize(const Plan& plan);

}  // namespace intarsia::cli
