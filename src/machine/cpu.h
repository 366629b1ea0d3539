#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "intarsia/element_type.h"

namespace intarsia::machine {

/// A way to multiply the narrow integers in two words of 32 bits, and add all the products to a third, in
/// each lane.
struct Dot {
  ElementType data, weights;
  /// With more than 1, all but the last need a register for their result.
  int instructions = 1;
  /// Whether pairs of products are first added in 16 bits, so that it is exact only for weights up to this.
  std::optional<int> largest_weight = {};

  /// The terms that it takes at once.
  int64_t depth() const { return 4 / byte_size(data); }
};

/// What the compiler knows about a processor. Nothing else decides which code it gets.
struct Cpu {
  std::string name;    ///< As `target=` spells it.
  std::string triple;  ///< This and the features are by LLVM's names.
  std::vector<std::string> features;

  int vector_bytes;
  int vector_registers;
  /// The bytes of the narrowest element that a masked load or store can take.
  int narrowest_mask;
  /// Without mask registers, a masked store may cost as much as twenty plain ones.
  bool has_mask_registers;
  /// Best first. The last takes any weights.
  std::vector<Dot> dots = {};
  /// The multiply-adds that start in each cycle, and the cycles that one takes.
  int vector_pipes = 2;
  int vector_latency = 4;

  /// Of one core.
  int64_t l2_bytes = int64_t{1} << 20;
  int64_t line_bytes = 64;

  /// Of a vector. Narrow types mostly meet 32-bit ones, and more lanes would then take several registers.
  int64_t lanes(ElementType type) const { return vector_bytes / std::max<int64_t>(byte_size(type), 4); }

  /// Whether the sums of a product's tile stay in registers, beside a term's vectors and one broadcast. One
  /// register is left spare: LLVM moves a load up now and then, and for want of it would spill every sum.
  bool holds_product_tile(int64_t rows, int64_t vectors) const {
    return rows * vectors + vectors + 1 < vector_registers;
  }
};

/// Resolves "cpu" to the best that this processor runs. Throws Unsupported for a target that Intarsia lacks.
Cpu find_cpu(std::string_view target, bool (*host_has_feature)(std::string_view));

/// Differs between any two descriptions that do.
std::string to_string(const Cpu& cpu);

}  // namespace intarsia::machine
