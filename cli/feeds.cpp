#include "cli/feeds.h"

#include <algorithm>
#include <cstdio>
#include <random>
#include <type_traits>

#include "cli/npy.h"
#include "cli/text.h"
#include "support/dispatch.h"
#include "support/error.h"
#include "support/text.h"

namespace intarsia::cli {
namespace {

/// Floats are normal, and bytes are pixels. Wider integers are 0 or 1, which suits indices and masks alike.
Tensor random_tensor(ElementType type, std::vector<int64_t> shape, std::mt19937_64& generator) {
  Tensor tensor(type, std::move(shape));
  dispatch(type, [&]<class T>(T) {
    if constexpr (kIsReal<T>) {
      std::normal_distribution<Standard<T>> normal;
      for (T& element : tensor.elements<T>()) element = T(normal(generator));
    } else {
      const uint64_t mask = sizeof(T) == 1 && type != ElementType::Bool ? 0xff : 1;
      for (T& element : tensor.elements<T>()) element = static_cast<T>(generator() & mask);
    }
  });
  return tensor;
}

Feeds random_feeds(const std::vector<TensorInfo>& inputs, const Arguments& arguments) {
  const auto& shapes = arguments.options.shapes;
  for (const auto& [name, shape] : shapes) {
    check<InvalidInput>(std::ranges::contains(inputs, name, &TensorInfo::name),
                        "--shape names {}, which is not an input of the model", quote(name));
  }

  fmt::print(stderr, "No --input was given, so the inputs are random (seed {}):\n", arguments.seed);
  std::mt19937_64 generator(arguments.seed);
  Feeds feeds;
  for (const auto& [name, type, dimensions] : inputs) {
    std::vector<int64_t> shape;
    for (const DimensionInfo& dimension : dimensions) shape.push_back(dimension.size.value_or(1));
    // --shape speaks of the model's axes. Where the input has others, compiling has fixed their sizes.
    const bool given = shapes.contains(name) && !arguments.options.io_layouts.contains(name);
    const bool guessed =
        !given && !std::ranges::all_of(dimensions, [](auto& d) { return d.size.has_value(); });

    feeds[name] = random_tensor(type, given ? shapes.at(name) : shape, generator);
    fmt::print(stderr, "  {}{}\n", describe(name, feeds[name]),
               guessed ? " (free sizes are 1; --shape sets them)" : "");
  }
  return feeds;
}

}  // namespace

Feeds make_feeds(const Model& model, const Arguments& arguments) {
  if (arguments.inputs.empty() && !model.inputs().empty()) return random_feeds(model.inputs(), arguments);
  Feeds feeds;
  for (const auto& [name, path] : arguments.inputs) feeds[name] = read_npy(path);
  return feeds;
}

}  // namespace intarsia::cli
