#pragma once

#include <vector>

#include "cli/kernels.h"

namespace intarsia::cli {

/// Draws the graph of kernels as a version history is drawn: a row for each kernel, and a lane for each
/// result from its kernel down to its last reader. That stays narrow however long the model is.
///
///     o      0
///     +-o    1 reads 0
///     | o    2 reads 1
///     o-'    3 reads 0 and 2
struct LaneRow {
  /// A result that comes from the row above.
  struct Line {
    size_t lane, kernel;
    bool is_read, goes_on;
  };

  std::vector<Line> lines;
  size_t lane = 0;       ///< Of the row's own kernel.
  bool goes_on = false;  ///< Whether a line leaves the kernel for the row below.
};

/// A row for each kernel. A result that would need more lanes than `most_lanes` gets no line.
std::vector<LaneRow> assign_lanes(const std::vector<Kernel>& kernels, size_t most_lanes);

}  // namespace intarsia::cli
