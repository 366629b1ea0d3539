#include "cli/explanation.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "cli/text.h"
#include "support/text.h"

namespace intarsia::cli {
namespace {

/// "1.5 MB"
std::string with_prefix(double amount, std::string_view unit) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T"};
  size_t prefix = 0;
  for (; amount >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) amount /= 1000;
  return fmt::format("{:.3g} {}{}", amount, kPrefixes[prefix], unit);
}

/// The label stands before the first line alone.
std::string field(std::string_view label, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines)
    text += fmt::format("  {:9}{}\n", std::exchange(label, ""), one_line(line));
  return text;
}

std::string kernel_text(const Explanation& explanation, size_t number) {
  const Kernel& kernel = explanation.plan.kernels[number];
  std::string text = one_line(kernel.name) + (kernel.is_copy() ? " (only moves data)\n" : "\n");
  if (!kernel.nodes.empty()) text += field("nodes", {join(kernel.nodes, ", ", std::identity())});
  if (!kernel.sources.empty()) text += field("reads", {join(kernel.sources)});
  const std::string operands = join(kernel.operand_layouts, ", ", std::identity());
  text += field("layouts", {operands + (operands.empty() ? "-> " : " -> ") + kernel.result_layout});
  text += field("accesses", describe_accesses(kernel));
  text += field("cost", {describe_cost(explanation, number)});
  return text + field("why", kernel.reasons);
}

}  // namespace

std::vector<std::string> introduce(const Explanation& explanation) {
  std::vector<std::string> sentences{summarize(explanation.plan)};
  if (const int64_t rows = explanation.plan.slice_rows)
    sentences.push_back(
        fmt::format("A large batch goes through them in slices of {}, at typical sizes.", rows));
  if (explanation.timing) sentences.push_back(describe_latency(*explanation.timing) + ".");
  if (!explanation.timing_note.empty()) sentences.push_back(explanation.timing_note);
  if (explanation.timing) sentences.push_back(describe_floor(*explanation.timing));
  return sentences;
}

std::string describe_cost(const Explanation& explanation, size_t kernel) {
  const std::optional<Timing>& timing = explanation.timing;
  const Kernel& planned = explanation.plan.kernels[kernel];
  const Cost cost = timing ? timing->kernels[kernel] : Cost{0, planned.flops, planned.bytes};
  std::string work = with_prefix(cost.flops, "FLOP") + ", " + with_prefix(cost.bytes, "B");
  if (!timing) return work;
  return fmt::format("{}; {:.1f} us against a floor of {:.1f} us ({:.0f}% of peak, {})", work,
                     1e6 * cost.seconds, 1e6 * cost.floor(timing->peak), 100 * cost.share_of(timing->peak),
                     with_prefix(cost.per_second(cost.bytes), "B/s"));
}

std::vector<std::string> describe_accesses(const Kernel& kernel) {
  std::map<std::string, std::vector<std::string>> shapes;
  for (const auto& [buffer, kind, width] : kernel.accesses)
    shapes[buffer].push_back(fmt::format("{} {}", kind, width));
  std::vector<std::string> lines;
  for (const auto& [buffer, list] : shapes)
    lines.push_back(buffer + ": " + join(list, ", ", std::identity()));
  return lines;
}

std::string to_text(const Explanation& explanation) {
  std::string text = join(introduce(explanation), "\n", one_line) + "\n";
  for (size_t i = 0; i < explanation.plan.kernels.size(); ++i) text += "\n" + kernel_text(explanation, i);
  return text;
}

}  // namespace intarsia::cli
