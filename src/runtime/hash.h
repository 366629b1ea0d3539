#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace intarsia::runtime {

using Digest = std::array<uint64_t, 2>;

/// 128-bit XXH3. It tells files apart and finds damage, but does not stand up to an adversary.
class Hasher {
 public:
  Hasher();
  ~Hasher();

  /// Continues the stream of bytes: how the stream is cut into calls makes no difference.
  void update(std::span<const std::byte> bytes);

  /// Adds a value that cannot run into its neighbours: "ab", "c" differs from "a", "bc".
  void add(std::string_view text);
  void add(uint64_t number) { update(std::as_bytes(std::span(&number, 1))); }
  void add(const Digest& digest) { update(std::as_bytes(std::span(digest))); }

  Digest digest() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace intarsia::runtime
