#include "driver/simulation_report.h"

#include <nlohmann/json.hpp>

namespace intarsia::driver {

std::string to_json(const kernel::SimulationReport& report) {
  using Json = nlohmann::ordered_json;
  Json lines = Json::array();
  for (const auto& [where, traffic] : report.lines) {
    lines.push_back({{"line", where.first},
                     {"memory", where.second == kernel::MemorySpace::Shared ? "shared" : "global"},
                     {"accesses", traffic.accesses},
                     {"bank_conflicts", traffic.bank_conflicts},
                     {"sectors", traffic.sectors}});
  }
  const Json all{{"bank_conflicts", report.bank_conflicts()},
                 {"barriers", report.barriers},
                 {"mma", report.mma},
                 {"lines", lines}};
  // The name of a source file need not be UTF-8.
  return all.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace intarsia::driver
