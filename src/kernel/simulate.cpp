#include "kernel/simulate.h"

#include <algorithm>
#include <map>

#include "ir/text.h"
#include "support/error.h"

namespace intarsia::kernel {
namespace {

using ir::Number;
/// The lanes of a value, or the elements of a buffer. Those without a number are unspecified.
using Cells = std::vector<std::optional<Number>>;

class Simulator {
 public:
  Simulator(const Function& kernel, std::span<const Tensor> arguments)
      : kernel_(kernel), arguments_(arguments) {}

  void run(std::span<const int64_t> sizes) {
    check(sizes.size() == kernel_.sizes.size(), "the kernel takes {} sizes", kernel_.sizes.size());
    for (size_t i = 0; i < sizes.size(); ++i) variables_[kernel_.sizes[i].symbol] = {sizes[i]};
    run(kernel_.body);
    for (size_t i = 0; i < buffers_.size(); ++i) {
      if (buffers_[i]->is(kBuffer, Memory::Input)) continue;
      std::vector<Number> numbers;
      for (const auto& cell : values_[buffers_[i]]) numbers.push_back(*cell);
      const Tensor result = to_tensor(arguments_[i].type(), arguments_[i].shape(), numbers);
      std::ranges::copy(result.bytes(), arguments_[i].bytes().begin());
    }
  }

 private:
  int64_t evaluate(const Expr& e, int64_t lane = 0) const {
    return index::evaluate(e, [&](const Variable& variable) {
      const std::vector<int64_t>& values = variables_.at(variable);
      return values.size() == 1 ? values[0] : values.at(lane);
    });
  }

  int64_t known(const Value& value, int64_t lane) const {
    const std::optional<Number>& cell = values_.at(value)[lane];
    check(cell.has_value(), "an unspecified value decides what happens");
    return cell->integer;
  }

  bool is_active(const Op& op, int64_t lane) const { return !mask_of(op) || known(mask_of(op), lane) != 0; }

  std::optional<Number>& cell(const Op& access, int64_t lane) {
    const Value& buffer = access.operand(0);
    Exprs shape;
    Exprs point;
    for (int axis = 0; axis < buffer->rank(); ++axis) {
      const int64_t size = evaluate(buffer->shape()[axis]);
      const int64_t subscript = evaluate(access.map(0).results[axis], lane);
      check(subscript >= 0 && subscript < size, "subscript {} is outside [0, {})", subscript, size);
      shape.emplace_back(size);
      point.emplace_back(subscript);
    }
    return values_.at(buffer).at(constant_value(buffer->get<Layout>().offset(shape, point)));
  }

  void run(const Block& block) {
    for (const Value& op : block) {
      if (op->is(kFor)) {
        for (int64_t i = 0; i < evaluate(op->axes[0].extent()); ++i) {
          variables_[op->axes[0]] = {i};
          run(op->regions[0]);
        }
        continue;
      }
      const Block* next =
          with_context([&] { return "'" + to_string(kernel_, op) + "'"; }, [&] { return step(op); });
      if (next) run(*next);
    }
  }

  /// Returns the region to run next, if any.
  const Block* step(const Value& op) {
    if (op->is(kIf)) return &op->regions[known(op->operand(0), 0) != 0 ? 0 : 1];
    if (op->is(kBuffer)) {
      allocate(op);
    } else if (op->is(kResumed)) {
      variables_[op->axes[0]] = {0};
    } else if (op->def->declares_axes) {
      declare(*op);
    } else if (!op->is(kPrefetch)) {
      const int64_t lanes = lane_count(op->is(kStore) ? op->operand(1)->type : op->type);
      Cells result(lanes);
      for (int64_t lane = 0; lane < lanes; ++lane) {
        if (!op->axes.empty()) variables_[op->axes[0]] = {lane};
        result[lane] = op->is(kStore) ? store(*op, lane) : compute(*op, lane);
      }
      values_[op] = std::move(result);
    }
    return nullptr;
  }

  void allocate(const Value& buffer) {
    const int64_t size = evaluate(buffer->get<Layout>().stored_size(buffer->shape()));
    values_[buffer] = Cells(size);
    if (!is_argument(*buffer)) return;
    check(buffers_.size() < arguments_.size(), "an argument is missing");
    const Tensor& tensor = arguments_[buffers_.size()];
    check(tensor.type() == buffer->element() && tensor.size() == size, "the argument does not fit");
    std::ranges::copy(ir::to_numbers(tensor), values_[buffer].begin());
    buffers_.push_back(buffer);
  }

  void declare(const Op& op) {
    const int64_t extent = evaluate(op.axes[0].extent());
    std::vector<int64_t> values(op.is(kLet) ? 1 : lane_count(op.operand(0)->type));
    for (int64_t lane = 0; lane < values.size(); ++lane) {
      if (op.is(kBind) && !is_active(op, lane)) continue;
      values[lane] = op.is(kLet) ? evaluate(op.get<Expr>()) : known(op.operand(0), lane);
      if (values[lane] >= 0 && values[lane] < extent) continue;
      check(op.is(kBind), "the value is out of range");
      throw InvalidInput(op.get<std::string>());
    }
    variables_[op.axes[0]] = std::move(values);
  }

  std::optional<Number> store(const Op& op, int64_t lane) {
    if (!is_active(op, lane)) return std::nullopt;
    const std::optional<Number>& value = values_.at(op.operand(1))[lane];
    check(value || !is_argument(*op.operand(0)), "an unspecified value is stored");
    return cell(op, lane) = value;
  }

  std::optional<Number> apply(const Op& op, int64_t lane) const {
    const auto operand = [&](size_t i) {
      return i < op.operands.size() ? values_.at(op.operand(i))[lane] : Number{};
    };
    const std::array in{operand(0), operand(1), operand(2)};
    if (op.variant == Scalar::Select && in[0]) return in[0]->integer != 0 ? in[1] : in[2];
    if (!in[0] || !in[1] || !in[2]) return std::nullopt;
    const ir::ScalarEvaluator function(op.variant.as<Scalar>(), op.operands.back().value->element(),
                                       op.element());
    const Number result = function(*in[0], *in[1], *in[2]);
    return op.element() == ElementType::F32 ? Number{.real = static_cast<float>(result.real)} : result;
  }

  std::optional<Number> compute(const Op& op, int64_t lane) {
    if (op.is(kApply)) return apply(op, lane);
    if (op.is(kLoad)) return is_active(op, lane) ? cell(op, lane) : std::nullopt;
    if (op.is(kConstant)) return ir::to_numbers(op.get<Tensor>())[lane];
    if (op.is(kIndex)) return Number{.integer = evaluate(op.get<Expr>(), lane)};
    if (op.is(kBroadcast)) return values_.at(op.operand(0))[0];
    if (op.is(kShuffle)) {
      const int64_t pick = op.get<std::vector<int64_t>>()[lane];
      const int64_t width = lane_count(op.operand(0)->type);
      return values_.at(op.operand(pick / width))[pick % width];
    }
    return Number{.integer = std::ranges::all_of(
                      op.get<Predicate>().conditions(),
                      [&](const Expr& condition) { return evaluate(condition, lane) >= 0; })};
  }

  const Function& kernel_;
  std::span<const Tensor> arguments_;
  Values buffers_;
  ir::ValueMap<Cells> values_;
  /// One value, or one for each lane.
  std::map<Variable, std::vector<int64_t>> variables_;
};

}  // namespace

void simulate(const Function& kernel, std::span<const Tensor> arguments, std::span<const int64_t> sizes) {
  Simulator(kernel, arguments).run(sizes);
}

}  // namespace intarsia::kernel
