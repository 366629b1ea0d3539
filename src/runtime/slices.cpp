#include "runtime/slices.h"

#include <algorithm>
#include <atomic>

#include "runtime/signature.h"
#include "support/arithmetic.h"

namespace intarsia::runtime {

int64_t batch_size(const Program& program, std::span<const Tensor> inputs) {
  const std::vector<uint32_t>& cut = program.slicing.inputs;
  const auto size = [&](uint32_t input) { return inputs[input].shape()[0]; };
  return cut.empty() || std::ranges::adjacent_find(cut, std::not_equal_to(), size) != cut.end()
             ? 0
             : size(cut[0]);
}

bool SliceRunner::fit(std::span<const Tensor> inputs) {
  if (registers_.empty() || !registers_match(program_, registers_, inputs)) {
    registers_ = compute_registers(program_, inputs);
    batch_ = batch_size(program_, inputs);
    rows_ = registers_[program_.slicing.rows];
    is_sliced_ = rows_ > 0 && rows_ < batch_ && prepare(inputs);
  }
  return is_sliced_;
}

std::vector<Tensor> SliceRunner::cut(std::span<const Tensor> inputs, int64_t slice) const {
  std::vector<Tensor> parts(inputs.begin(), inputs.end());
  for (const uint32_t i : program_.slicing.inputs) {
    std::vector<int64_t> shape = inputs[i].shape();
    shape[0] = std::min(rows_, batch_ - slice * rows_);
    parts[i] = Tensor(inputs[i].type(), shape, {inputs[i].data(), row_address(inputs[i], slice * rows_)});
  }
  return parts;
}

bool SliceRunner::prepare(std::span<const Tensor> inputs) {
  const std::vector<Tensor> first = cut(inputs, 0);
  const std::vector<Tensor> last = cut(inputs, (batch_ - 1) / rows_);
  // A model may demand something of its batch, such as an even size, that a slice lacks.
  if (!meets_requirements(program_, first) || !meets_requirements(program_, last)) return false;

  const int64_t at_once = std::min<int64_t>(threads_, batch_ / rows_);
  while (std::ssize(full_) < at_once) full_.emplace_back(program_, code_, 1);
  for (int64_t i = 0; i < at_once; ++i) full_[i].fit(first);
  scratch_stride_ = full_[0].scratch_stride();
  if (batch_ % rows_ != 0) {
    if (!short_) short_.emplace(program_, code_, 1);
    short_->fit(last);
    scratch_stride_ = std::max(scratch_stride_, short_->scratch_stride());
  }
  const int64_t bytes = checked_mul(scratch_stride_, threads_);
  if (!scratch_ || scratch_->size() < bytes) scratch_.emplace(bytes);
  return true;
}

void SliceRunner::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                      const Observer& observer) {
  Team team(threads_);
  const int64_t members = team.size();
  const int64_t slices = ceil_div(batch_, rows_);
  const int64_t apart = observer ? 0 : batch_ / rows_ / members * members;
  run_apart(team, apart, inputs, outputs);
  for (int64_t first = apart; first < slices; first += members)
    run_together(team, first, std::min(first + members, slices), inputs, outputs, observer);
}

void SliceRunner::run_apart(Team& team, int64_t slices, std::span<const Tensor> inputs,
                            std::span<const Tensor> outputs) {
  struct alignas(8) Fault {
    uint32_t launch = 0;
    int32_t number = 0;
  };
  std::atomic<Fault> raised;
  team.run(slices, slices, [&](size_t member, int64_t /*start*/, int64_t first, int64_t last) {
    Workspace& workspace = full_[member];
    for (int64_t slice = first; slice < last && raised.load().number == 0; ++slice) {
      workspace.bind(inputs, outputs, slice * rows_);
      for (uint32_t launch = 0; const KernelCall& call : workspace.calls()) {
        const int32_t fault = call.blocks > 0 ? call.run(scratch(member), 0, 0, call.blocks) : 0;
        if (fault != 0) {
          raised.store({launch, fault});
          return fault;
        }
        ++launch;
      }
    }
    return 0;
  });
  check_fault(program_, raised.load().launch, raised.load().number);
}

void SliceRunner::run_together(Team& team, int64_t first, int64_t last, std::span<const Tensor> inputs,
                               std::span<const Tensor> outputs, const Observer& observer) {
  std::vector<Workspace*> group;
  std::vector<std::vector<Tensor>> parts;
  for (int64_t slice = first; slice < last; ++slice) {
    group.push_back(slice < batch_ / rows_ ? &full_[slice - first] : &short_.value());
    group.back()->bind(inputs, outputs, slice * rows_);
    if (observer) parts.push_back(cut(inputs, slice));
  }
  for (size_t launch = 0; launch < program_.launches.size(); ++launch) {
    const auto start = observer ? Clock::now() : Clock::time_point();
    check_fault(program_, launch, share_launch(team, group, launch));
    if (!observer) continue;
    const auto time = (Clock::now() - start) / static_cast<double>(group.size());
    for (size_t i = 0; i < group.size(); ++i) {
      observer({launch, group[i]->calls()[launch].buffers, group[i]->registers(), time,
                first + static_cast<int64_t>(i), parts[i]});
    }
  }
}

/// The blocks of all the group's slices, end to end, are those of one launch.
int32_t SliceRunner::share_launch(Team& team, std::span<Workspace* const> group, size_t launch) const {
  int64_t blocks = 0;
  int64_t pieces = 0;
  for (const Workspace* workspace : group) {
    const KernelCall& call = workspace->calls()[launch];
    blocks += call.blocks;
    pieces += std::max<int64_t>(call.useful_pieces, 1);
  }
  return team.run(blocks, pieces, [&](size_t member, int64_t start, int64_t first, int64_t last) {
    int32_t fault = 0;
    int64_t before = 0;
    for (const Workspace* workspace : group) {
      const KernelCall& call = workspace->calls()[launch];
      const auto own = [&](int64_t block) { return std::clamp<int64_t>(block - before, 0, call.blocks); };
      if (fault == 0 && own(first) < own(last))
        fault = call.run(scratch(member), own(start), own(first), own(last));
      before += call.blocks;
    }
    return fault;
  });
}

}  // namespace intarsia::runtime
