#include "graph/evaluate.h"

#include <algorithm>
#include <ranges>

#include "index/tape.h"
#include "index/text.h"
#include "index/walk.h"
#include "ir/rewriter.h"
#include "ir/text.h"

namespace intarsia::graph {
namespace {

using index::Run;
using ir::Number;
using Numbers = std::vector<Number>;

class OpEvaluator {
 public:
  /// The operands' shapes are taken from their tensors, since `op` may have had its sizes substituted.
  OpEvaluator(const Op& op, std::span<const Tensor> operands)
      : op_(op), tensors_(operands), result_(constant_value(product(op.shape()))) {
    for (const Tensor& tensor : operands) operands_.push_back(ir::to_numbers(tensor));
  }

  Numbers run() && {
    if (op_.is(kIndex)) {
      index();
    } else if (op_.is(kElementwise)) {
      elementwise();
    } else if (is_reduction(op_)) {
      reduction();
    } else if (op_.is(kGather)) {
      gather();
    } else {
      view();
    }
    return std::move(result_);
  }

 private:
  Expr offset_in(size_t operand) const {
    const std::vector<int64_t>& shape = tensors_[operand].shape();
    return linearize(op_.map(operand).results, Exprs(shape.begin(), shape.end()));
  }

  /// From the op's axes to offsets: in the result, then in the operands [first, last).
  IndexMap offsets(size_t first, size_t last) const {
    IndexMap map{op_.axes, {linearize(index::to_exprs(result_axes(op_)), op_.shape())}, {}};
    for (size_t operand = first; operand < last; ++operand) {
      map.results.push_back(offset_in(operand));
      map.defined.require(op_.map(operand).defined);
    }
    return map;
  }

  /// Walks `offsets(first, last)`, and makes sure that each run stays inside its operands.
  void walk_operands(size_t first, size_t last, const std::function<void(const Run&)>& visit) const {
    walk(offsets(first, last), [&](const Run& run) {
      for (size_t operand = first; operand < last; ++operand) {
        const auto [low, high] =
            std::minmax({run.at(1 + operand - first, 0), run.at(1 + operand - first, run.length - 1)});
        check(low >= 0 && high < std::ssize(operands_[operand]), "a map leaves its operand");
      }
      visit(run);
    });
  }

  void index() {
    IndexMap map = offsets(0, 0);
    map.results.push_back(op_.get<Expr>());
    walk(map, [&](const Run& run) {
      for (int64_t i = 0; i < run.length; ++i) result_[run.at(0, i)].integer = run.at(1, i);
    });
  }

  void view() {
    // Earlier operands overwrite later ones.
    for (size_t operand = operands_.size(); operand-- > 0;) {
      walk_operands(operand, operand + 1, [&](const Run& run) {
        for (int64_t i = 0; i < run.length; ++i) result_[run.at(0, i)] = operands_[operand][run.at(1, i)];
      });
    }
  }

  void elementwise() {
    const ir::ScalarEvaluator apply(op_.variant.as<Scalar>(), op_.operands.back().value->element(),
                                    op_.element());
    walk_operands(0, operands_.size(), [&](const Run& run) {
      std::array<Number, 3> in{};
      for (int64_t i = 0; i < run.length; ++i) {
        for (size_t k = 0; k < operands_.size(); ++k) in[k] = operands_[k][run.at(k + 1, i)];
        result_[run.at(0, i)] = apply(in[0], in[1], in[2]);
      }
    });
  }

  void reduction() {
    const ElementType type = op_.element();
    const bool is_product = op_.is(kContract);
    const ir::ScalarEvaluator combine(is_product ? Scalar::MultiplyAdd : combiner(op_), type, type);
    std::ranges::fill(result_, identity_of(combiner(op_), type));
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (!is_float(type) || is_float(op_.operand(i)->element())) continue;
      for (Number& number : operands_[i]) number = {.real = static_cast<double>(number.integer)};
    }
    const Numbers& a = operands_.front();
    const Numbers& b = operands_.back();
    const bool is_real_product = is_product && is_float(type);
    walk_operands(0, operands_.size(), [&](const Run& run) {
      // Nearly all of a model's arithmetic, so it gets a loop without a call.
      if (is_real_product) return multiply_add(run);
      for (int64_t i = 0; i < run.length; ++i) {
        Number& total = result_[run.at(0, i)];
        total =
            is_product ? combine(a[run.at(1, i)], b[run.at(2, i)], total) : combine(total, a[run.at(1, i)]);
      }
    });
  }

  void multiply_add(const Run& run) {
    Number* total = &result_[run.starts[0]];
    const Number* a = &operands_[0][run.starts[1]];
    const Number* b = &operands_[1][run.starts[2]];
    const std::array strides{run.strides[0], run.strides[1], run.strides[2]};
    for (int64_t i = 0; i < run.length; ++i) {
      total[i * strides[0]].real += a[i * strides[1]].real * b[i * strides[2]].real;
    }
  }

  void gather() {
    IndexMap map = offsets(1, operands_.size());
    map.domain.assign(op_.axes.begin(), op_.axes.begin() + op_.rank());
    map.results.append_range(map.domain);
    index::Tape tape;
    std::vector<index::Tape::Slot> axes;
    for (const Variable& axis : op_.axes) axes.push_back(tape.add_input(axis));
    const auto offset = tape.add(offset_in(0));
    walk(map, [&](const Run& run) {
      for (int64_t i = 0; i < run.length; ++i) {
        for (int axis = 0; axis < op_.rank(); ++axis) tape[axes[axis]] = run.at(operands_.size() + axis, i);
        for (size_t operand = 1; operand < operands_.size(); ++operand) {
          const size_t axis = op_.rank() + operand - 1;
          const int64_t value = tape[axes[axis]] = operands_[operand].at(run.at(operand, i)).integer;
          if (value < 0 || value >= constant_value(op_.axes[axis].extent()))
            throw InvalidInput(gather_fault(op_));
        }
        tape.run();
        result_[run.at(0, i)] = operands_[0].at(tape[offset]);
      }
    });
  }

  const Op& op_;
  std::span<const Tensor> tensors_;
  std::vector<Numbers> operands_;
  Numbers result_;
};

/// Whether the last bit of an operand can decide the whole result.
bool is_discontinuous(const Op& op) {
  return op.is(kElementwise) && (!is_float(op.element()) || op.variant == Scalar::Floor ||
                                 op.variant == Scalar::Ceil || op.variant == Scalar::Round);
}

Tensor converted(const Tensor& tensor, ElementType type) {
  return to_tensor(type, tensor.shape(), ir::to_numbers(tensor));
}

ElementType widened(ElementType type) { return is_float(type) ? ElementType::F64 : type; }

}  // namespace

Tensor evaluate(const Op& op, std::span<const Tensor> operands) {
  if (op.is(kConstant)) return op.get<Tensor>();
  return to_tensor(op.element(), constant_values(op.shape()), OpEvaluator(op, operands).run());
}

index::Substitution bind_sizes(const Function& graph, std::span<const Tensor> inputs) {
  const Values declared = graph.find(kInput);
  check<InvalidInput>(declared.size() == inputs.size(), "expected {} inputs, got {}", declared.size(),
                      inputs.size());
  std::map<Expr, int64_t> given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::vector<int64_t>& shape = inputs[i].shape();
    const bool fits =
        declared[i]->element() == inputs[i].type() &&
        std::ranges::equal(declared[i]->shape(), shape, [&](const Expr& size, int64_t actual) {
          return size.as_constant().value_or(given.emplace(size, actual).first->second) == actual;
        });
    check<InvalidInput>(fits, "input {}: expected {}, got {}", quote(declared[i]->get<std::string>()),
                        to_string(declared[i]->type),
                        to_string(Type{inputs[i].type(), {shape.begin(), shape.end()}}));
  }
  const index::Substitution sizes =
      graph.bind_sizes([&](const ir::Size& size) { return given.at(size.symbol); });
  for (const auto& [holds, message, shown] : graph.requirements) {
    if (constant_value(sizes(holds)) < 0) fail<InvalidInput>("{} (got {})", message, join(sizes(shown)));
  }
  return sizes;
}

std::vector<Tensor> evaluate(const Function& graph, std::span<const Tensor> inputs, const Observer& observe) {
  ir::ValueMap<Values> users = find_users(graph);
  ir::ValueMap<Tensor> live;
  std::vector<Tensor> outputs;
  auto next_input = inputs.begin();

  const auto step = [&](ir::Rewriter& rewriter, const Value& op) {
    std::vector<Tensor> operands;
    for (const Operand& operand : op->operands) {
      const Tensor& tensor = live.at(operand.value);
      operands.push_back(is_discontinuous(*op) ? converted(tensor, operand.value->element()) : tensor);
    }
    for (const Operand& operand : op->operands) {
      if (users.at(operand.value).back() == op) live.erase(operand.value);
    }
    if (op->is(kOutput)) {
      outputs.push_back(converted(operands[0], widened(operands[0].type())));
    } else if (op->is(kInput) || op->is(kConstant)) {
      live[op] = op->is(kInput) ? *next_input++ : op->get<Tensor>();
    } else {
      const Op sized = rewriter.translate(*op);
      live[op] = to_tensor(widened(op->element()), constant_values(sized.shape()),
                           OpEvaluator(sized, operands).run());
      if (observe) observe(op, live[op]);
    }
    return op;
  };
  ir::Builder unused;
  ir::Rewriter rewriter(unused, step);
  rewriter.substitution() = bind_sizes(graph, inputs);
  rewriter.rewrite(graph.body);
  return outputs;
}

}  // namespace intarsia::graph
