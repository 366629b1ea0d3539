#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/program.h"
#include "runtime/thread_pool.h"

namespace intarsia::runtime {

/// A launch with its arguments resolved.
struct KernelCall {
  KernelFunction function = nullptr;
  std::vector<void*> buffers;
  std::vector<int64_t> sizes;
  int64_t blocks = 0;
  /// How many parts the work is worth cutting into. With fewer than 2, the calling thread does it all.
  int64_t useful_pieces = 0;
  /// Member `m` of the team uses `scratch + m * scratch_stride`.
  std::byte* scratch = nullptr;
  int64_t scratch_stride = 0;

  /// As `KernelFunction`, in the kernels' floating-point mode.
  int32_t run(std::byte* own_scratch, int64_t start, int64_t first, int64_t last) const;
};

/// One parallel region: the calling thread, which is member 0, and the workers that help it with a run.
///
/// A launch is cut into pieces, and each member gets a contiguous share of them, in member order. The same
/// part of an image thus goes to the same core in every layer. A member works through its share from the
/// front, and then steals from the back of the others'. The launch ends when its pieces are done, not when
/// all members arrive, so a worker that is asleep or has no processor holds nobody up.
class Team {
 public:
  /// Has up to `threads` members.
  explicit Team(int threads);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// Runs every block of `call`. Returns 0, or a fault that the kernel raised.
  int32_t run(const KernelCall& call);
  /// The same for other work. `work(member, start, first, last)` is as `KernelFunction`, and does not throw.
  template <class Work>
  int32_t run(int64_t blocks, int64_t useful_pieces, const Work& work) {
    const auto call = [](const void* self, size_t member, int64_t start, int64_t first, int64_t last) {
      return (*static_cast<const Work*>(self))(member, start, first, last);
    };
    return share({call, &work, blocks}, useful_pieces);
  }

  int64_t size() const { return std::ssize(workers_) + 1; }

 private:
  struct Job {
    int32_t (*run)(const void* self, size_t member, int64_t start, int64_t first, int64_t last) = nullptr;
    const void* self = nullptr;
    int64_t blocks = 0;
  };
  struct Share;
  class Board;

  Team() = default;
  int32_t share(const Job& job, int64_t useful_pieces);

  std::vector<Worker::Hired> workers_;
  std::shared_ptr<Board> board_;  ///< Null without workers, which may hold it for longer than the team lasts.
};

}  // namespace intarsia::runtime
