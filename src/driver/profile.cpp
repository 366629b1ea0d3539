#include "driver/profile.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "runtime/signature.h"
#include "support/error.h"

namespace intarsia::driver {

std::string profile(const runtime::Executor& executor, std::span<const Tensor> inputs, int runs) {
  check<InvalidInput>(runs >= 1, "runs must be at least 1, got {}", runs);
  const runtime::Program& program = executor.program();

  // Anything more than noting the time would disturb the caches between launches.
  std::vector<std::vector<double>> seconds(program.launches.size());
  for (int run = 0; run < runs; ++run) {
    executor.run(inputs, [&](const runtime::LaunchEvent& event) {
      seconds[event.launch].push_back(event.time.count());
    });
  }

  auto plan = nlohmann::ordered_json::parse(program.plan, nullptr, /*allow_exceptions=*/false);
  check(plan.contains("kernels") && plan["kernels"].size() == program.launches.size(),
        "the program's plan does not describe its launches");
  const std::vector<int64_t> registers = runtime::compute_registers(program, inputs);
  double total = 0;
  for (size_t i = 0; i < program.launches.size(); ++i) {
    auto& kernel = plan["kernels"][i];
    const double time = median(std::move(seconds[i]));
    kernel["flops"] = registers[program.launches[i].flops];
    kernel["bytes"] = registers[program.launches[i].bytes];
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
