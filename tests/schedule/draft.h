#pragma once

#include <array>
#include <map>
#include <set>

#include "common/random.h"
#include "common/tensors.h"
#include "graph/library/array.h"

namespace intarsia::test {

/// A graph, with the inputs of several calls.
struct Sample {
  ir::Function graph;
  std::vector<Tensors> calls;
};

enum class Sizes : uint8_t {
  Distinct,  ///< Constants that differ, so that a swapped axis fails loudly.
  Equal,     ///< Constants that are the same wherever they can be, which is where a swapped axis hides.
  Free,      ///< Some are known only at run time.
};

/// A random graph while it is being drawn. It knows the value that each free size has in each call, so it can
/// make up inputs that fit one another.
class Draft {
 public:
  Draft(Random& random, Sizes sizes);

  Random& random() { return random_; }

  /// A constant in [1, most].
  int64_t fixed_size(int64_t most);
  /// In [least, most], and perhaps free. Only a free size is ever 0.
  ir::Expr size(int64_t most, int64_t least = 0);
  /// One to `most_axes` sizes.
  ir::Exprs shape(int most_axes, int64_t most);

  /// Each size that is not constant becomes a free size of its own, with the same values.
  graph::Array input(const ir::Exprs& shape, ElementType type = ElementType::F32);
  /// A constant or an input.
  graph::Array parameter(const ir::Exprs& shape, ElementType type = ElementType::F32);
  /// A parameter that broadcasts to `x`: along missing axes, axes of 1, and free sizes that are 1 in some
  /// calls.
  graph::Array companion(const graph::Array& x);
  /// An input that holds positions along an axis of `size`, from either end.
  graph::Array indices(const ir::Exprs& shape, const ir::Expr& size);
  void output(const graph::Array& x);

  /// The points of all ops, in the call that has most.
  int64_t work();
  Sample finish();

 private:
  /// Two calls of any sizes, one where most are 1, and one where some are 0.
  static constexpr int kCalls = 4;
  using PerCall = std::array<int64_t, kCalls>;

  struct Input {
    ir::Type type;
    std::optional<ir::Expr> indexed_size;
  };

  int64_t draw(int64_t least, int64_t most);
  ir::Expr varying(const PerCall& values);
  PerCall values_of(const ir::Expr& e);

  Random& random_;
  Sizes sizes_;
  int64_t common_size_;
  std::set<int64_t> drawn_;
  graph::Builder builder_;
  std::map<ir::Variable, PerCall> values_;
  std::vector<Input> inputs_;
  int outputs_ = 0;
};

}  // namespace intarsia::test
