#include "runtime/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace intarsia::runtime {

struct Hasher::State : XXH3_state_t {};

Hasher::Hasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(state_.get()); }
Hasher::~Hasher() = default;

void Hasher::update(std::span<const std::byte> bytes) {
  if (!bytes.empty()) XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
}

void Hasher::add(std::string_view text) {
  add(text.size());
  update(std::as_bytes(std::span(text)));
}

Digest Hasher::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return {hash.high64, hash.low64};
}

}  // namespace intarsia::runtime
