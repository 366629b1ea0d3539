#include "cli/lanes.h"

#include <algorithm>
#include <optional>

namespace intarsia::cli {

std::vector<LaneRow> assign_lanes(const std::vector<Kernel>& kernels, size_t most_lanes) {
  std::vector<size_t> last_reader(kernels.size());
  for (size_t kernel = 0; kernel < kernels.size(); ++kernel) {
    for (const size_t source : kernels[kernel].sources) last_reader[source] = kernel;
  }

  std::vector<std::optional<size_t>> tenants(most_lanes);
  std::vector<LaneRow> rows(kernels.size());
  for (size_t kernel = 0; kernel < kernels.size(); ++kernel) {
    LaneRow& row = rows[kernel];
    std::optional<size_t> inherited;  // A chain keeps to one lane.
    for (size_t lane = 0; lane < most_lanes; ++lane) {
      const std::optional<size_t> tenant = tenants[lane];
      if (!tenant) continue;
      const bool goes_on = last_reader[*tenant] > kernel;
      row.lines.push_back({lane, *tenant, std::ranges::contains(kernels[kernel].sources, *tenant), goes_on});
      if (goes_on) continue;
      tenants[lane].reset();
      inherited = inherited.value_or(lane);
    }
    const auto vacant = std::ranges::find(tenants, std::optional<size_t>());
    row.lane = inherited.value_or(vacant - tenants.begin());
    row.goes_on = last_reader[kernel] > kernel && row.lane < most_lanes;
    if (row.goes_on) tenants[row.lane] = kernel;
  }
  return rows;
}

}  // namespace intarsia::cli
