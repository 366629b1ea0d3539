#pragma once

#include <span>
#include <string_view>

#include "schedule/draft.h"

namespace intarsia::test {

/// Random graphs around one kind of op.
struct Family {
  std::string_view name;
  graph::Array (*draw)(Draft&);
};

std::span<const Family> families();

/// A graph of at most `most_work` points. Consecutive seeds take turns at the kinds of `Sizes`.
Sample draw_sample(const Family& family, uint64_t seed, int64_t most_work);

}  // namespace intarsia::test
