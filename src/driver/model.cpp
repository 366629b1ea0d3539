#include "intarsia/model.h"

#include <utility>

#include "driver/profile.h"
#include "runtime/executor.h"
#include "runtime/format.h"
#include "runtime/signature.h"

namespace intarsia {
namespace {

std::vector<TensorInfo> describe(const std::vector<runtime::Port>& ports,
                                 std::span<const int64_t> registers) {
  std::vector<TensorInfo> tensors;
  for (const runtime::Port& port : ports) {
    TensorInfo& tensor = tensors.emplace_back(TensorInfo{port.name, port.type, {}});
    for (const auto& [size, free, name] : port.shape) {
      tensor.shape.push_back(free ? DimensionInfo{std::nullopt, name} : DimensionInfo{registers[size], ""});
    }
  }
  return tensors;
}

}  // namespace

Model::Model(runtime::Program program, std::optional<int> threads)
    : executor_(std::make_shared<runtime::Executor>(std::move(program), threads)) {}

std::vector<TensorInfo> Model::inputs() const {
  return describe(executor_->program().inputs, executor_->program().registers);
}

std::vector<TensorInfo> Model::outputs() const {
  return describe(executor_->program().outputs, executor_->program().registers);
}

int Model::threads() const { return executor_->threads(); }

std::vector<Tensor> Model::run(const Feeds& feeds) const {
  return executor_->run(runtime::order_inputs(executor_->program(), feeds));
}

void Model::run(const Feeds& feeds, std::span<const Tensor> out) const {
  executor_->run_into(runtime::order_inputs(executor_->program(), feeds), out);
}

void Model::save(const std::filesystem::path& path) const {
  runtime::save_program(executor_->program(), path);
}

std::string Model::plan() const { return executor_->program().plan; }

std::string Model::profile(const Feeds& feeds, int runs) const {
  return driver::profile(*executor_, runtime::order_inputs(executor_->program(), feeds), runs);
}

Model load(const std::filesystem::path& path, std::optional<int> threads) {
  return Model(runtime::load_program(path), threads);
}

}  // namespace intarsia
