// Compiles an ONNX model, runs it on inputs of zeros, and prints the shapes of its outputs.

#include <algorithm>
#include <iostream>
#include <vector>

#include "intarsia/model.h"

namespace {

intarsia::Tensor zeros(const intarsia::TensorInfo& input) {
  std::vector<int64_t> shape;
  for (const intarsia::DimensionInfo& dimension : input.shape) shape.push_back(dimension.size.value_or(1));
  intarsia::Tensor tensor(input.type, shape);
  std::ranges::fill(tensor.bytes(), std::byte{0});
  return tensor;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: run_model MODEL.onnx\n";
    return 2;
  }
  const intarsia::Model model = intarsia::compile(argv[1]);

  intarsia::Feeds feeds;
  for (const intarsia::TensorInfo& input : model.inputs()) feeds[input.name] = zeros(input);
  const std::vector<intarsia::Tensor> results = model.run(feeds);

  for (size_t i = 0; i < results.size(); ++i) {
    std::cout << model.outputs()[i].name << ':';
    for (const int64_t size : results[i].shape()) std::cout << ' ' << size;
    std::cout << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
