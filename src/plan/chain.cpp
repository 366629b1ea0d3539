#include "plan/chain.h"

#include <algorithm>
#include <set>

namespace intarsia::plan {
namespace {

/// With fewer, a row would leave most of its last tile empty.
constexpr int64_t kShortestRow = 14;
constexpr size_t kMostStages = 8;

/// The anchor's result axis that `e` is.
std::optional<Variable> as_result_axis(const Group& group, const Expr& e) {
  const auto axes = graph::result_axes(*group.anchor);
  const auto found = std::ranges::find(axes, e, [](const Variable& axis) { return Expr(axis); });
  return found == axes.end() || e.is_constant() ? std::nullopt : std::optional(*found);
}

/// The subscripts, in terms of its anchor's axes, at which a group reads a tensor.
std::set<Exprs> reads_of(const Group& group, const Value& tensor) {
  std::set<Exprs> reads;
  for (const Value& member : group.members) {
    for (const auto& [value, map] : member->operands) {
      if (value != tensor) continue;
      if (!group.points.contains(member) || member->is(graph::kGather)) return {};
      reads.insert(map->at(group.points.at(member)).results);
    }
  }
  return reads;
}

/// Completes a link whose reader has `row` as the subscript that counts rows.
bool add_row_axis(Link& link, const Group& reader, const Expr& row) {
  for (const Variable& axis : graph::result_axes(*reader.anchor)) {
    const auto step = stride(row, axis).value_or(0).as_constant();
    if (!step || *step <= 0) continue;
    const Expr window = row - axis * *step;
    Variables used;
    collect_variables(window, used);
    const auto is_tap = [&](const Variable& v) {
      return v.extent().is_constant() && std::ranges::contains(graph::extra_axes(*reader.anchor), v);
    };
    link.read.push_back(axis);
    std::tie(link.step, link.first, link.last) = std::tuple(*step, window.range().low, window.range().high);
    return std::ranges::all_of(used, is_tap);
  }
  return false;
}

class ChainJoiner {
 public:
  ChainJoiner(const Plan& plan, const machine::Cpu& cpu) : plan_(plan), cpu_(cpu), nominal_(plan.graph) {
    for (const Chain& chain : plan.chains) {
      for (const Buffer& input : chain.inputs()) ++readers_[plan.owner(input)];
    }
    for (const Value& output : plan.graph.find(graph::kOutput)) ++readers_[port_buffer(output->operand(0))];
  }

  bool extend(Chain& chain, const Group& next) {
    const auto link =
        is_worth_linking(chain.stages.back(), next) ? find_link(chain.stages.back(), next) : std::nullopt;
    if (!link || chain.stages.size() == kMostStages ||
        (!chain.links.empty() && chain.links.back().read != link->written))
      return false;
    Chain longer = chain;
    longer.stages.push_back(next);
    longer.links.push_back(*link);
    if (working_set(longer) > cpu_.l2_bytes * 5 / 8) return false;
    chain = std::move(longer);
    return true;
  }

 private:
  static bool is_pinned(const Group& group) {
    return group.pinned_layout() ||
           std::ranges::any_of(group.inputs(), [](const Value& input) { return input->is(graph::kPin); });
  }

  bool is_worth_linking(const Group& writer, const Group& reader) {
    const Buffer& buffer = writer.destination().buffer;
    const auto read = reader.places.find(writer.root());
    return buffer.tensor == writer.root() && read != reader.places.end() && read->second.buffer == buffer &&
           readers_[plan_.owner(buffer)] == 1 && nominal_(buffer.bytes()) > cpu_.l2_bytes / 2 &&
           !is_pinned(writer) && !is_pinned(reader);
  }

  /// All but the innermost two of the axes that have a length.
  std::vector<int> outer_axes(const Buffer& buffer) const {
    std::vector<int> axes;
    for (const Layout::Digit& digit : buffer.layout.digits()) {
      if (digit.block == 0 && buffer.tensor->shape()[digit.axis] != 1) axes.push_back(digit.axis);
    }
    if (axes.size() < 3 || nominal_(buffer.tensor->shape()[axes[axes.size() - 2]]) < kShortestRow) return {};
    axes.resize(axes.size() - 2);
    return axes;
  }

  std::optional<Link> find_link(const Group& writer, const Group& reader) const {
    Link link{outer_axes(writer.destination().buffer)};
    const std::set<Exprs> reads = reads_of(reader, writer.root());
    if (link.axes.empty() || reads.empty()) return std::nullopt;
    for (const int axis : link.axes) {
      const Expr& subscript = (*reads.begin())[axis];
      const auto written = as_result_axis(writer, writer.points.at(writer.root())[axis]);
      if (!written || std::ranges::any_of(reads, [&](const Exprs& read) { return read[axis] != subscript; }))
        return std::nullopt;
      link.written.push_back(*written);
      if (axis == link.axes.back()) break;
      const auto read = as_result_axis(reader, subscript);
      if (!read || read->extent() != written->extent()) return std::nullopt;
      link.read.push_back(*read);
    }
    if (!add_row_axis(link, reader, (*reads.begin())[link.axes.back()])) return std::nullopt;
    return std::set(link.read.begin(), link.read.end()).size() == link.read.size() ? std::optional(link)
                                                                                   : std::nullopt;
  }

  int64_t working_set(const Chain& chain) const {
    int64_t bytes = 0;
    for (const Buffer& input : chain.inputs())
      bytes += input.tensor->is(graph::kConstant) ? nominal_(input.bytes()) : 0;
    const std::vector<Link> reaches = chain.reaches();
    for (size_t i = 0; i < chain.links.size(); ++i) {
      const int64_t rows = std::max<int64_t>(nominal_(product(extents(chain.links[i].written))), 1);
      bytes += nominal_(chain.stages[i].destination().buffer.bytes()) / rows *
               (reaches[i].last - reaches[i].first + 1);
    }
    return bytes;
  }

  const Plan& plan_;
  const machine::Cpu& cpu_;
  NominalSizes nominal_;
  std::map<Buffer, int> readers_;
};

}  // namespace

void join_chains(Plan& plan, const machine::Cpu& cpu) {
  ChainJoiner joiner(plan, cpu);
  std::vector<Chain> joined;
  for (Chain& chain : plan.chains) {
    if (joined.empty() || !joiner.extend(joined.back(), chain.stages.at(0)))
      joined.push_back(std::move(chain));
  }
  plan.chains = std::move(joined);
}

}  // namespace intarsia::plan
