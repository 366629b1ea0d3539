#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/feeds.h"
#include "cli/peak.h"
#include "cli/text.h"
#include "driver/profile.h"
#include "runtime/thread_count.h"

namespace intarsia::cli {
namespace {

constexpr size_t kFewestRuns = 3;
constexpr size_t kMostProfiledRuns = 1000;

/// The seconds that each call took.
std::vector<double> time_runs(const Model& model, const Feeds& feeds, double seconds) {
  model.run(feeds);  // The first call allocates, and starts the threads.
  std::vector<double> times;
  double total = 0;
  while (total < seconds || times.size() < kFewestRuns) {
    const auto start = std::chrono::steady_clock::now();
    model.run(feeds);
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    total += times.back();
  }
  return times;
}

struct Row {
  std::string name;
  double seconds = 0, flops = 0, bytes = 0;
};

void print_row(const Row& row, double peak) {
  const double seconds =
      std::max(row.seconds, 1e-9);  // An empty launch can be shorter than the clock's tick.
  const double floor = row.flops / peak;
  fmt::print("{:10.1f} {:10.1f} {:7.0f}% {:8.1f} {:7.1f}  {}\n", 1e6 * seconds, 1e6 * floor,
             100 * floor / seconds, row.flops / seconds / 1e9, row.bytes / seconds / 1e9,
             printable(row.name));
}

void print_kernels(const nlohmann::json& kernels, double peak) {
  fmt::print("{:>10} {:>10} {:>8} {:>8} {:>7}  kernel\n", "time us", "floor us", "of peak", "GFLOP/s",
             "GB/s");
  Row total = {.name = fmt::format("all {}", kernels.size())};
  for (const nlohmann::json& kernel : kernels) {
    const Row row = {kernel.at("name"), kernel.at("seconds"), kernel.at("flops"), kernel.at("bytes")};
    print_row(row, peak);
    total.seconds += row.seconds;
    total.flops += row.flops;
    total.bytes += row.bytes;
  }
  print_row(total, peak);
}

}  // namespace

void bench_command(const Arguments& arguments) {
  const Model model = open_model(arguments);
  const Feeds feeds = make_feeds(model, arguments);
  const std::vector<double> times = time_runs(model, feeds, arguments.seconds);
  const std::string profile =
      model.profile(feeds, static_cast<int>(std::min(times.size(), kMostProfiledRuns)));
  const double peak = peak_flops() * std::min(model.threads(), runtime::available_processors());

  print_kernels(nlohmann::json::parse(profile).at("kernels"), peak);
  fmt::print("\nA floor is the kernel's arithmetic at the measured peak of {:.0f} GFLOP/s.\n", peak / 1e9);
  fmt::print("Latency: median {:.4g} ms, least {:.4g} ms (runs: {}, threads: {})\n",
             1e3 * driver::median(times), 1e3 * std::ranges::min(times), times.size(), model.threads());
}

}  // namespace intarsia::cli
