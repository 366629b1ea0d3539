#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/memory.h"

/// The process's worker threads. All models share them, so that the idle workers of one never spin on the
/// processors that another needs. They start on first use, and again in the child of a `fork`.
namespace intarsia::runtime {

/// Paces a spin loop: at first it keeps the processor, and then it lets other threads run, since the one
/// that is awaited may have no processor of its own.
class Backoff {
 public:
  void wait();

 private:
  int spins_ = 0;
};

/// A thread that spins for a moment after each job, in case another follows, and then sleeps.
class alignas(kCacheLine) Worker {
 public:
  /// Takes up to `count` idle workers: fewer if other callers hold the rest, or if threads cannot be started.
  /// A lone caller gets the same ones in the same order every time.
  static std::vector<Worker*> hire(int count);

  /// Asks a hired worker to run `job`. It may start late or not at all, so nothing should depend on it.
  void offer(std::function<void()> job);

  /// Withdraws the job if it has not started, or else waits for its end, and returns the worker to the pool.
  void release();

 private:
  enum State : uint32_t { Idle, Offered, Working };

  /// The worker at `link`, which is started if there is none yet. Null if that fails.
  static Worker* find_or_start(std::atomic<Worker*>& link);
  [[noreturn]] void serve();
  void await_offer();

  std::atomic<uint32_t> state_ = Idle;
  std::atomic<bool> hired_ = false;
  std::function<void()> job_;
  std::atomic<Worker*> next_ = nullptr;
};

}  // namespace intarsia::runtime
