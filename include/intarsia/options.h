#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace intarsia {

/// What a LayoutFunction is told about a node of the model.
struct NodeInfo {
  using Attribute = std::variant<int64_t, double, std::string, std::vector<int64_t>, std::vector<double>>;
  /// A free size is absent.
  using Shape = std::vector<std::optional<int64_t>>;

  /// As in a plan. A node that has none is named for its op type and first output: "Conv:y".
  std::string name;
  std::string op_type;
  /// Those that the model gives, apart from tensors.
  std::map<std::string, Attribute> attributes;
  /// Absent for an input that the node leaves out.
  std::vector<std::optional<Shape>> input_shapes;
};

/// The layouts of a node's data (input 0), weight (input 1) and first output, such as "NHWC" or "OIHW4o". The
/// compiler chooses those that are empty or left off. The second of two is the output's if the node has no
/// input 1 with several axes.
using LayoutList = std::vector<std::string>;
/// By op type.
using LayoutTable = std::map<std::string, LayoutList>;
/// Is called once for each node, in the thread that compiles.
using LayoutFunction = std::function<LayoutList(const NodeInfo&)>;
using Layouts = std::variant<LayoutTable, LayoutFunction>;
/// By the name of an input or output.
using IoLayouts = std::map<std::string, std::string>;

struct CompileOptions {
  /// "cpu" for this processor, or "cpu:avx2" or "cpu:avx512".
  std::string target = "cpu";
  /// By default, what the affinity mask and the cgroup quota allow. Never changes the code or the results.
  std::optional<int> threads;
  /// Fixes the sizes that the model leaves free, by input name. The axes are the model's, whatever
  /// `io_layouts` says.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// Tensors to return, inner ones too. If there are none, the model's outputs are returned.
  std::vector<std::string> outputs;
  /// Pins layouts, to which the rest of the graph adapts. A function turns the compile cache off.
  Layouts layouts;
  /// The layouts in which the caller passes inputs and wants outputs. Such a tensor has an axis for each
  /// letter of its layout, and its padding holds zeros.
  IoLayouts io_layouts;
  /// Names from `optimizations()` to turn off.
  std::set<std::string> disable;
  /// Whether to use the compile cache on disk.
  bool cache = true;
};

/// The names that `CompileOptions::disable` accepts.
std::vector<std::string> optimizations();

}  // namespace intarsia
