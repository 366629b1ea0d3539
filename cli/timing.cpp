#include "cli/timing.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "cli/peak.h"
#include "driver/profile.h"
#include "runtime/thread_count.h"

namespace intarsia::cli {
namespace {

constexpr size_t kFewestRuns = 3;
constexpr size_t kMostProfiledRuns = 1000;

std::vector<double> time_calls(const Model& model, const Feeds& feeds, double seconds) {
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

}  // namespace

double Cost::per_second(double amount) const {
  return amount / std::max(seconds, 1e-9);  // An empty launch can be shorter than the clock's tick.
}

Cost& Cost::operator+=(const Cost& other) {
  return *this = {seconds + other.seconds, flops + other.flops, bytes + other.bytes};
}

Cost Timing::total() const {
  Cost sum;
  for (const Cost& kernel : kernels) sum += kernel;
  return sum;
}

Timing time_model(const Model& model, const Feeds& feeds, double seconds) {
  Timing timing{.calls = time_calls(model, feeds, seconds), .threads = model.threads()};
  const int runs = static_cast<int>(std::min(timing.calls.size(), kMostProfiledRuns));
  const auto profile = nlohmann::json::parse(model.profile(feeds, runs));
  for (const nlohmann::json& kernel : profile.at("kernels"))
    timing.kernels.push_back({kernel.at("seconds"), kernel.at("flops"), kernel.at("bytes")});
  timing.peak = peak_flops() * std::min(model.threads(), runtime::available_processors());
  return timing;
}

std::string describe_floor(const Timing& timing) {
  return fmt::format("A floor is the kernel's arithmetic at the measured peak of {:.0f} GFLOP/s.",
                     timing.peak / 1e9);
}

std::string describe_latency(const Timing& timing) {
  return fmt::format("Latency: median {:.4g} ms, least {:.4g} ms (runs: {}, threads: {})",
                     1e3 * driver::median(timing.calls), 1e3 * std::ranges::min(timing.calls),
                     timing.calls.size(), timing.threads);
}

}  // namespace intarsia::cli
