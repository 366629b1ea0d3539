#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "intarsia/error.h"
#include "intarsia/options.h"
#include "intarsia/tensor.h"

namespace intarsia {

namespace runtime {
class Executor;
struct Program;
}  // namespace runtime

struct DimensionInfo {
  /// Absent for a free size: one that the caller chooses, or that follows from those.
  std::optional<int64_t> size;
  /// The model's label for a free size. It may be empty or repeated.
  std::string name;
};

/// An input or output of a model.
struct TensorInfo {
  std::string name;
  ElementType type;
  std::vector<DimensionInfo> shape;
};

/// A tensor for each input, by name.
using Feeds = std::map<std::string, Tensor>;

/// A compiled model. It never changes: copies share it, and any number of threads may use it at once.
class Model {
 public:
  /// For `compile` and `load`.
  Model(runtime::Program program, std::optional<int> threads);

  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> outputs() const;

  /// The most threads that one call uses, the caller's included.
  int threads() const;

  /// Returns fresh tensors, in the order of `outputs()`.
  std::vector<Tensor> run(const Feeds& feeds) const;

  /// Writes into the caller's tensors, which may share memory with the inputs but not with each other.
  /// After an error, their contents are unspecified.
  void run(const Feeds& feeds, std::span<const Tensor> out) const;

  /// Writes a program that `load` opens without compiling. The file is replaced at once or not at all.
  void save(const std::filesystem::path& path) const;

  /// A JSON object whose "kernels" list describes each launch.
  std::string plan() const;

  /// The plan, where each kernel also has its median "seconds" over `runs` runs, and "flops" and "bytes" for
  /// the sizes of these inputs. The object's own "seconds" is the sum over the kernels.
  std::string profile(const Feeds& feeds, int runs = 3) const;

 private:
  std::shared_ptr<const runtime::Executor> executor_;
};

/// Compiles an ONNX file, whose external data is looked for beside it.
Model compile(const std::filesystem::path& path, const CompileOptions& options = {});

/// Compiles a serialised ONNX model, which must hold its own weights.
Model compile(std::span<const std::byte> bytes, const CompileOptions& options = {});

/// Opens a saved program. It holds machine code, so trust it as you would a shared library.
Model load(const std::filesystem::path& path, std::optional<int> threads = std::nullopt);

}  // namespace intarsia
