#include "runtime/cuda/staging.h"

#include <algorithm>
#include <cstring>

#include "support/error.h"

namespace intarsia::runtime::cuda {
namespace {

/// Of the widest access.
constexpr Address kAlignment = 16;

}  // namespace

Staging::Staging(const Operands& operands, const DeviceCall& call, StreamHandle stream,
                 std::pmr::memory_resource* memory)
    : operands_(operands), call_(call), stream_(stream), places_(memory) {
  places_.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::span tensor = operands.tensor(call, i).bytes();
    const auto given = reinterpret_cast<Address>(tensor.data());
    const size_t bytes = operands.port(i).use == Use::Number ? 0 : tensor.size();
    places_.push_back({given, bytes, bytes > 0 && (!call.stream || given % kAlignment != 0)});
    for (size_t earlier = 0; earlier < i; ++earlier) separate(earlier, i);
  }
}

Staging::~Staging() {
  for (const Place& place : places_) {
    if (place.copy) driver().release(place.copy, stream_);
  }
}

/// Stages one of two operands if writing one would disturb the other. The first is the earlier, and no two
/// outputs overlap, so it is an input.
void Staging::separate(size_t first, size_t second) {
  Place& a = places_[first];
  Place& b = places_[second];
  if (std::max(a.given, b.given) >= std::min(a.given + a.bytes, b.given + b.bytes)) return;
  if (operands_.is_written(first) && operands_.is_written(second)) {
    check<InvalidInput>(!operands_.is_input(second),
                        "{} and {} are both written, so they must share no memory", operands_.describe(first),
                        operands_.describe(second));
    b.is_staged = true;
    return;
  }
  const bool works_in_place =
      a.given == b.given && a.bytes == b.bytes && operands_.port(second).use != Use::Zeroed;
  if (works_in_place) return;
  if (operands_.is_written(second)) a.is_staged = true;
  if (operands_.is_written(first)) b.is_staged = true;
}

void Staging::prepare() {
  // Inputs come first, so each is copied before an output in its place is cleared.
  for (size_t i = 0; i < places_.size(); ++i) {
    Place& place = places_[i];
    if (place.is_staged) require(driver().allocate(&place.copy, place.bytes, stream_), "allocate a tensor");
    if (place.is_staged && operands_.is_input(i)) {
      require(driver().copy(place.copy, place.given, place.bytes, stream_), "copy an input");
    }
    if (place.bytes > 0 && operands_.port(i).use == Use::Zeroed) {
      require(driver().fill(place.address(), 0, place.bytes, stream_), "clear an output");
    }
  }
}

uint64_t Staging::parameter(size_t operand) const {
  if (operands_.port(operand).use != Use::Number) return places_[operand].address();
  const std::span number = operands_.tensor(call_, operand).bytes();
  uint64_t bits = 0;
  std::memcpy(&bits, number.data(), std::min(number.size(), sizeof(bits)));
  return bits;
}

void Staging::finish() const {
  for (size_t i = 0; i < places_.size(); ++i) {
    const Place& place = places_[i];
    if (!place.is_staged || !operands_.is_written(i)) continue;
    require(driver().copy(place.given, place.copy, place.bytes, stream_), "copy a result");
  }
}

}  // namespace intarsia::runtime::cuda
