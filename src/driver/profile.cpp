#include "driver/profile.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "runtime/signature.h"
#include "support/error.h"

namespace intarsia::driver {
namespace {

/// A launch, summed over the slices of a run.
struct Record {
  std::vector<double> seconds;  ///< Of each run.
  int64_t flops = 0, bytes = 0;

  void start_run() {
    seconds.push_back(0);
    flops = bytes = 0;
  }
};

}  // namespace

std::string profile(const runtime::Executor& executor, std::span<const Tensor> inputs, int runs) {
  check<InvalidInput>(runs >= 1, "runs must be at least 1, got {}", runs);
  const runtime::Program& program = executor.program();

  // Anything more than a few sums would disturb the caches between launches.
  std::vector<Record> records(program.launches.size());
  for (int run = 0; run < runs; ++run) {
    for (Record& record : records) record.start_run();
    executor.run(inputs, [&](const runtime::LaunchEvent& event) {
      Record& record = records[event.launch];
      record.seconds.back() += event.time.count();
      record.flops += event.registers[program.launches[event.launch].flops];
      record.bytes += event.registers[program.launches[event.launch].bytes];
    });
  }

  auto plan = nlohmann::ordered_json::parse(program.plan, nullptr, /*allow_exceptions=*/false);
  check(plan.contains("kernels") && plan["kernels"].size() == program.launches.size(),
        "the program's plan does not describe its launches");
  if (!program.slicing.inputs.empty())
    plan["slice_rows"] = runtime::compute_registers(program, inputs)[program.slicing.rows];
  double total = 0;
  for (size_t i = 0; i < program.launches.size(); ++i) {
    auto& kernel = plan["kernels"][i];
    const double time = median(std::move(records[i].seconds));
    kernel["flops"] = records[i].flops;
    kernel["bytes"] = records[i].bytes;
    kernel["seconds"] = time;
    total += time;
  }
  plan["seconds"] = total;
  return plan.dump();
}

double median(std::vector<double> samples) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

}  // namespace intarsia::driver
