#pragma once

namespace intarsia::cli {

/// Measures the float32 FLOP/s of one core, in a loop of nothing but multiply-adds on its widest vectors.
double peak_flops();

}  // namespace intarsia::cli
