// The passes that merge concatenations and reorder channels, together, on random networks of splits,
// shuffles, padding and convolutions.

#include "common/random.h"
#include "common/tensors.h"
#include "driver/passes.h"
#include "graph/evaluate.h"
#include "graph/library/math.h"
#include "graph/library/reshape.h"
#include "graph/library/window.h"

namespace intarsia::test {
namespace {

using graph::Array;

class Network {
 public:
  explicit Network(uint64_t seed) : random_(seed) {
    const ir::Type type{ElementType::F32, {1, 4, random_.pick({1, 3})}};
    tensors_.push_back(convolution({builder_, builder_.input("x", type)}));
    for (int64_t steps = random_.between(3, 14); steps > 0; --steps)
      tensors_.push_back(step(tensors_.back()));
    builder_.output("y", convolution(tensors_.back()).value());
    if (random_.one_in(3)) builder_.output("z", any().value());
  }

  ir::Function finish() { return builder_.finish(); }

 private:
  static int64_t channels(const Array& x) { return constant_value(x.size(1)); }

  Array any() { return tensors_[random_.between(0, std::ssize(tensors_) - 1)]; }

  Array weights(const std::vector<int64_t>& shape) {
    return {builder_, builder_.constant(random_.tensor(ElementType::F32, shape))};
  }

  Array convolution(const Array& x) {
    const int64_t count = random_.pick({2, 4, 6, 6, 40});
    return convolve(x, weights({count, channels(x), 1}), {{1}}, 1);
  }

  Array part(const Array& x) {
    const int64_t start = random_.between(0, channels(x) - 1);
    const int64_t stop = random_.between(start + 1, channels(x));
    if (random_.one_in(3)) return x;
    return slice(x, {{1, start, stop, random_.pick({1, 1, 2})}});
  }

  static Array shuffle(const Array& x) {
    if (channels(x) % 2 != 0) return x;
    return reshape(swap_axes(reshape(x, {1, 2, channels(x) / 2, x.size(2)}), 1, 2), x.shape());
  }

  Array join(const Array& a, const Array& b) { return graph::concat({part(a), part(b)}, 1); }

  Array step(const Array& x) {
    switch (random_.between(0, 9)) {
      case 0:
        return convolution(x);
      case 1:
        return convolve(x, weights({channels(x), 1, 3}), {{3, 1, 1, {1, 1}}}, channels(x));
      case 2:
        return relu(x + weights({channels(x), 1}));
      case 3:
        return shuffle(x);
      case 4:
        return pad(x, {{}, {random_.between(0, 1), random_.between(0, 3)}, {}}, x.scalar(0));
      case 5:
        return join(x, x);
      case 6:
        return join(any(), x);
      case 7: {
        const Array other = any();
        return other.shape() == x.shape() ? x * other : part(x);
      }
      default: {
        const Array branch = relu(convolution(part(x)));
        return shuffle(join(x, branch));
      }
    }
  }

  Random random_;
  graph::Builder builder_;
  graph::Arrays tensors_;
};

size_t count_products(const ir::Function& graph) { return graph.find(graph::kContract).size(); }

TEST(ChannelPasses, KeepValuesAndRepeatNoProduct) {
  for (int seed = 0; seed < 500; ++seed) {
    const ir::Function graph = Network(seed).finish();
    const ir::Function simplified = driver::simplify(graph, {});
    const Tensors inputs{Random(seed).tensor(ElementType::F32, constant_values(graph.body[0]->shape()))};
    EXPECT_TRUE(are_close(graph::evaluate(simplified, inputs), graph::evaluate(graph, inputs), 1e-5))
        << "seed " << seed;
    EXPECT_LE(count_products(simplified), count_products(graph)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace intarsia::test
