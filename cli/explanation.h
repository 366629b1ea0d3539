#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/kernels.h"
#include "cli/timing.h"

namespace intarsia::cli {

/// What `explain` shows.
struct Explanation {
  std::string title;
  Plan plan;
  std::optional<Timing> timing;
  /// The inputs on which it was timed, or why it was not.
  std::string timing_note;
};

std::string to_text(const Explanation& explanation);
/// One page, which has no script and loads nothing.
std::string to_html(const Explanation& explanation);

// Both forms use the same words.

/// The sentences that open it.
std::vector<std::string> introduce(const Explanation& explanation);
/// A kernel's work, and its time against its floor if that is known.
std::string describe_cost(const Explanation& explanation, size_t kernel);
/// A line for each buffer, such as "operand0: contiguous 16, broadcast 16".
std::vector<std::string> describe_accesses(const Kernel& kernel);

}  // namespace intarsia::cli
