#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/feeds.h"
#include "cli/kernels.h"
#include "cli/text.h"
#include "cli/timing.h"

namespace intarsia::cli {
namespace {

void print_row(const std::string& name, const Cost& cost, double peak) {
  fmt::print("{:10.1f} {:10.1f} {:7.0f}% {:8.1f} {:7.1f}  {}\n", 1e6 * cost.seconds, 1e6 * cost.floor(peak),
             100 * cost.share_of(peak), cost.per_second(cost.flops) / 1e9, cost.per_second(cost.bytes) / 1e9,
             one_line(name));
}

}  // namespace

void bench_command(const Arguments& arguments) {
  const Model model = open_model(arguments);
  const Timing timing = time_model(model, make_feeds(model, arguments), arguments.seconds);
  const std::vector<Kernel> kernels = read_plan(model.plan()).kernels;

  fmt::print("{:>10} {:>10} {:>8} {:>8} {:>7}  kernel\n", "time us", "floor us", "of peak", "GFLOP/s",
             "GB/s");
  for (size_t i = 0; i < kernels.size(); ++i) print_row(kernels[i].name, timing.kernels[i], timing.peak);
  print_row(fmt::format("all {}", kernels.size()), timing.total(), timing.peak);
  fmt::print("\n{}\n{}\n", describe_floor(timing), describe_latency(timing));
}

}  // namespace intarsia::cli
