#pragma once

#include <deque>
#include <optional>

#include "runtime/observer.h"
#include "runtime/workspace.h"

namespace intarsia::runtime {

/// The size that the inputs which `Program::slicing` cuts have along their first axis. 0 if they disagree, as
/// when one of them broadcasts, or if there are none.
int64_t batch_size(const Program& program, std::span<const Tensor> inputs);

/// What one call needs to run its batch slice by slice. The next call reuses it.
///
/// While there is a slice for every thread, each takes whole slices through all the launches, in an arena of
/// its own, and waits for nobody. The slices that are left over advance together, a launch at a time, and the
/// threads share their blocks. Either way a slice has the same rows, and so the same bits.
class SliceRunner {
 public:
  /// Refers to `program` and `code` for as long as it lives.
  SliceRunner(const Program& program, const Code& code, int threads)
      : program_(program), code_(code), threads_(threads) {}

  /// Prepares for inputs with a `batch_size` above 1. False if they must run whole. If this throws, the
  /// runner must be dropped.
  bool fit(std::span<const Tensor> inputs);

  /// Those of the whole call.
  std::span<const int64_t> registers() const { return registers_; }

  /// With an observer, all slices advance together in groups, so that a launch has a time.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs, const Observer& observer);

 private:
  /// The rows of the inputs that belong to a slice.
  std::vector<Tensor> cut(std::span<const Tensor> inputs, int64_t slice) const;
  bool prepare(std::span<const Tensor> inputs);
  void run_apart(Team& team, int64_t slices, std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  void run_together(Team& team, int64_t first, int64_t last, std::span<const Tensor> inputs,
                    std::span<const Tensor> outputs, const Observer& observer);
  int32_t share_launch(Team& team, std::span<Workspace* const> group, size_t launch) const;
  std::byte* scratch(size_t member) const { return scratch_->data() + member * scratch_stride_; }

  const Program& program_;
  const Code& code_;
  int threads_;
  std::vector<int64_t> registers_;
  bool is_sliced_ = false;
  int64_t batch_ = 0, rows_ = 0;
  /// For slices of `rows_`: one for each that runs at the same time.
  std::deque<Workspace> full_;
  std::optional<Workspace> short_;  ///< For the last slice, if it has fewer rows.
  std::optional<Block> scratch_;
  int64_t scratch_stride_ = 0;
};

}  // namespace intarsia::runtime
