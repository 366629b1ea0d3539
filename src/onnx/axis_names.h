#pragma once

#include <array>
#include <string_view>

#include "index/layout.h"

/// The letters by which users know a tensor's axes, in the order in which ONNX has them. A rank that has no
/// letters of its own gets A, B, C and so on.
namespace intarsia::onnx {

constexpr std::string_view plain_axis_names(size_t rank) { return index::Layout::kAlphabet.substr(0, rank); }

constexpr std::string_view data_axis_names(size_t rank) {
  constexpr std::array<std::string_view, 4> kNames{"NC", "NCW", "NCHW", "NCDHW"};
  return rank >= 2 && rank - 2 < kNames.size() ? kNames[rank - 2] : plain_axis_names(rank);
}

constexpr std::string_view filter_axis_names(size_t rank) {
  constexpr std::array<std::string_view, 4> kNames{"OI", "OIW", "OIHW", "OIDHW"};
  return rank >= 2 && rank - 2 < kNames.size() ? kNames[rank - 2] : plain_axis_names(rank);
}

}  // namespace intarsia::onnx
