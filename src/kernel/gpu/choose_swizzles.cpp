#include "kernel/gpu/choose_swizzles.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "ir/rewriter.h"
#include "kernel/gpu/ops.h"
#include "machine/gpu.h"

namespace intarsia::kernel {
namespace {

using machine::Gpu;

constexpr int64_t kLineBytes = Gpu::kBanks * Gpu::kBankBytes;
constexpr int64_t kNever = int64_t{1} << 50;

/// What each thread asks of a buffer, and how often.
struct Request {
  Exprs subscripts;
  int64_t bytes;
  int64_t times;
  /// The groups that the instruction can take.
  int64_t least_group, most_group;
};

void find_requests(const Block& block, int64_t times, const Op* lanes,
                   ir::ValueMap<std::vector<Request>>& requests) {
  constexpr int64_t kUnknownTrips = 16;
  for (const Value& op : block) {
    const int64_t trips =
        op->is(kFor) && op->variant != Loop::Parallel
            ? std::min<int64_t>(op->axes[0].extent().as_constant().value_or(kUnknownTrips), 1024)
            : 1;
    for (const Block& region : op->regions)
      find_requests(region, times * trips, op->is(kFor, Loop::Vectorized) ? op.get() : lanes, requests);
    for (const auto& [buffer, map] : op->operands) {
      if (!map || !requests.contains(buffer)) continue;
      const int64_t size = byte_size(buffer->element());
      const bool is_wide = lanes && stride(map->results.back(), lanes->axes[0]) == Expr(1);
      const int64_t run =
          is_wide ? std::min(alignment(lanes->axes[0].extent()), Gpu::kWidestAccess / size) : 1;
      const bool is_matrix = !is_update(*op) && !op->is(kLoad);
      requests.at(buffer).push_back({map->results, is_matrix ? Gpu::kWidestAccess : run * size, times / run,
                                     is_matrix ? Gpu::kWidestAccess : 0,
                                     op->is(kGroupMma) ? Gpu::kWidestAccess : kLineBytes});
    }
  }
}

/// The cycles for which the banks are busy.
int64_t wavefronts(const Request& request, const Value& buffer, const Arrangement& arrangement,
                   int64_t group_bytes, const Variable& thread) {
  if (group_bytes < request.least_group || group_bytes > request.most_group) return kNever;
  const Expr offset = linearize(arrangement.map.at(request.subscripts).results, arrangement.shape);
  const int64_t width = std::max(std::min(request.bytes, group_bytes), Gpu::kBankBytes);
  const int64_t threads = std::min(Gpu::kBanks, constant_value(thread.extent()));
  int64_t total = 0;
  for (int64_t first = 0; first < threads; first += kLineBytes / width) {
    std::array<std::set<int64_t>, Gpu::kBanks> words;
    for (int64_t t = first; t < std::min(first + kLineBytes / width, threads); ++t) {
      const int64_t word =
          std::abs(evaluate(offset, [&](const Variable& variable) { return variable == thread ? t : 0; })) *
          byte_size(buffer->element()) / Gpu::kBankBytes;
      words.at(word % Gpu::kBanks).insert(word);
    }
    total += std::ssize(*std::ranges::max_element(words, {}, [](const auto& bank) { return bank.size(); }));
  }
  // Each instruction counts too.
  return (total + 1) * std::max<int64_t>(request.bytes / width, 1) * request.times;
}

}  // namespace

int64_t panel_row_bytes(const Type& tile) {
  return std::min(alignment(tile.shape.back() * byte_size(tile.element)), kLineBytes);
}

Arrangement swizzled(const Type& tile, int64_t group_bytes) {
  const int64_t panel = panel_row_bytes(tile) / byte_size(tile.element);
  const int64_t group = std::clamp<int64_t>(group_bytes / byte_size(tile.element), 1, panel);
  Arrangement result{tile.shape, IndexMap::identity(index::make_axes(tile.shape))};
  Exprs& point = result.map.results;
  const Expr column = point.back();
  const Expr key = *(point.end() - 2) / (kLineBytes / panel_row_bytes(tile)) % (panel / group);
  point.back() = ((column % panel / group) ^ key) * group + column % group;
  result.shape.back() = panel;
  point.insert(point.end() - 2, column / panel);
  result.shape.insert(result.shape.end() - 2, tile.shape.back() / panel);
  return result;
}

Function choose_swizzles(const Function& kernel) {
  ir::ValueMap<std::vector<Request>> requests;
  for (const Value& hint : kernel.find(kSwizzle)) requests[hint->operand(0)];
  find_requests(kernel.body, 1, nullptr, requests);
  ir::ValueMap<Arrangement> chosen;
  for (const auto& [buffer, own] : requests) {
    int64_t least = std::numeric_limits<int64_t>::max();
    // A group as long as a line permutes nothing.
    for (const int64_t group_bytes : {Gpu::kWidestAccess, kLineBytes, int64_t{8}, Gpu::kBankBytes}) {
      const Arrangement arrangement = swizzled(buffer->type, group_bytes);
      int64_t cost = 0;
      for (const Request& request : own)
        cost += wavefronts(request, buffer, arrangement, group_bytes, thread_of(kernel));
      if (cost < least) std::tie(least, chosen[buffer]) = std::tuple(cost, arrangement);
    }
  }
  Function result = rearrange(kernel, chosen);
  std::erase_if(result.body, [](const Value& op) { return op->is(kSwizzle); });
  return result;
}

}  // namespace intarsia::kernel
