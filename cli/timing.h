#pragma once

#include <string>
#include <vector>

#include "intarsia/model.h"

namespace intarsia::cli {

/// The work of a kernel, or of several, and the time that it took.
struct Cost {
  double seconds = 0, flops = 0, bytes = 0;

  /// The time that the arithmetic alone takes at a peak of so many FLOP/s.
  double floor(double peak) const { return flops / peak; }
  double per_second(double amount) const;
  /// The floor as a share of the time.
  double share_of(double peak) const { return per_second(floor(peak)); }

  Cost& operator+=(const Cost& other);
};

struct Timing {
  std::vector<double> calls;  ///< The seconds that each whole call took.
  std::vector<Cost> kernels;  ///< In the plan's order.
  int threads = 1;
  double peak = 0;  ///< The FLOP/s of the cores in use.

  Cost total() const;
};

/// Calls the model for about `seconds`, and then as often again to time each kernel.
Timing time_model(const Model& model, const Feeds& feeds, double seconds);

/// Two sentences: what a floor is, and how long a call takes.
std::string describe_floor(const Timing& timing);
std::string describe_latency(const Timing& timing);

}  // namespace intarsia::cli
