#include "runtime/workspace.h"

#include <algorithm>
#include <array>

#include "runtime/signature.h"
#include "support/arithmetic.h"

namespace intarsia::runtime {
namespace {

// Rough rates of one core. They only decide when threads pay, so a factor of two matters little.
constexpr int64_t kFlopsPerMicrosecond = 100'000;
constexpr int64_t kBytesPerMicrosecond = 50'000;

/// Below this, a barrier and the move of data between caches take what sharing a launch would save.
constexpr int64_t kLeastSharedMicroseconds = 3;

/// Below this much shared work in a run, hiring and waking workers takes what they would save.
constexpr int64_t kLeastTeamMicroseconds = 20;

}  // namespace

std::byte* row_address(const Tensor& tensor, int64_t row) {
  return tensor.bytes().data() + std::ssize(tensor.bytes()) / tensor.shape()[0] * row;
}

void check_fault(const Program& program, size_t launch, int32_t fault) {
  if (fault == 0) return;
  const std::vector<std::string>& faults = program.launches[launch].faults;
  check(fault > 0 && fault <= faults.size(), "launch {} raised the unknown fault {}", launch, fault);
  throw InvalidInput(faults[fault - 1]);
}

Workspace::Workspace(const Program& program, const Code& code, int threads)
    : program_(program), threads_(threads), calls_(program.launches.size()) {
  for (size_t i = 0; i < calls_.size(); ++i) {
    const Launch& launch = program.launches[i];
    KernelCall& call = calls_[i];
    call.function = code.function(launch.kernel);
    call.sizes.resize(launch.sizes.size());
    call.buffers.resize(launch.buffers.size());
    for (size_t j = 0; j < launch.buffers.size(); ++j) {
      const Argument argument = launch.buffers[j];
      if (argument.storage == Storage::Constant) {
        call.buffers[j] = program.constants[argument.index].data().get();
      } else if (argument.storage != Storage::Arena) {
        const bool is_cut = argument.storage == Storage::Output ||
                            std::ranges::contains(program.slicing.inputs, argument.index);
        port_uses_.push_back({&call.buffers[j], argument, is_cut});
      }
    }
  }
}

void Workspace::fit(std::span<const Tensor> inputs) {
  if (memory_ && registers_match(program_, registers_, inputs)) return;
  registers_ = compute_registers(program_, inputs);
  divide_work();
  place_buffers();
}

void Workspace::divide_work() {
  int64_t shared_microseconds = 0;
  int64_t widest = 1;
  for (size_t i = 0; i < calls_.size(); ++i) {
    const Launch& launch = program_.launches[i];
    KernelCall& call = calls_[i];
    std::ranges::transform(launch.sizes, call.sizes.begin(), [&](Register size) { return registers_[size]; });
    call.blocks = registers_[launch.blocks];

    // A piece is about a microsecond of work.
    const int64_t microseconds =
        registers_[launch.flops] / kFlopsPerMicrosecond + registers_[launch.bytes] / kBytesPerMicrosecond;
    call.useful_pieces = call.blocks > 1 && microseconds >= kLeastSharedMicroseconds ? microseconds : 0;
    shared_microseconds = checked_add(shared_microseconds, call.useful_pieces);
    widest = std::max(widest, std::min(call.blocks, call.useful_pieces));
  }
  useful_threads_ = shared_microseconds < kLeastTeamMicroseconds ? 1 : std::min<int64_t>(threads_, widest);
}

void Workspace::place_buffers() {
  int64_t scratch_bytes = 0;
  for (const Launch& launch : program_.launches) {
    scratch_bytes = std::max(scratch_bytes, registers_[launch.scratch_bytes]);
  }
  scratch_stride_ = Packing(std::array{scratch_bytes}).size;
  const Packing parts(
      std::array{registers_[program_.arena_bytes], checked_mul(scratch_stride_, useful_threads_)});
  if (!memory_ || memory_->size() < parts.size) memory_.emplace(round_to_huge_pages(parts.size));

  for (size_t i = 0; i < calls_.size(); ++i) {
    const Launch& launch = program_.launches[i];
    KernelCall& call = calls_[i];
    call.scratch = memory_->data() + parts.offsets[1];
    call.scratch_stride = scratch_stride_;
    for (size_t j = 0; j < launch.buffers.size(); ++j) {
      const auto [storage, index] = launch.buffers[j];
      if (storage == Storage::Arena) call.buffers[j] = memory_->data() + registers_[index];
    }
  }
}

void Workspace::bind(std::span<const Tensor> inputs, std::span<const Tensor> outputs, int64_t first_row) {
  for (const auto& [pointer, argument, is_cut] : port_uses_) {
    const Tensor& tensor = (argument.storage == Storage::Input ? inputs : outputs)[argument.index];
    *pointer = is_cut && first_row > 0 ? row_address(tensor, first_row) : tensor.data().get();
  }
}

}  // namespace intarsia::runtime
