#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/memory.h"

/// The process's worker threads. All models share them, so that the idle workers of one never spin on the
/// processors that another needs. They start on first use, and again in the child of a `fork`.
namespace intarsia::runtime {

/// Paces a spin loop: at first it keeps the processor, and then it lets other threads run, since the one
/// that is awaited may have no processor of its own.
class Backoff {
 public:
  /// The default is a few microseconds, for a thread that nobody is waiting for.
  explicit Backoff(int spins = 128) : spins_left_(spins) {}
  void wait();

 private:
  int spins_left_;
};

/// A thread that spins for a moment after each job, in case another follows, and then sleeps.
class alignas(kCacheLine) Worker {
 public:
  using Job = std::function<void()>;

  /// Returns a worker to the pool, and withdraws its job if that has not started. This never waits, since the
  /// worker may have lost its processor, so a job must own all that it uses.
  struct Release {
    void operator()(Worker* worker) const;
  };
  using Hired = std::unique_ptr<Worker, Release>;

  /// Takes up to `count` idle workers: fewer if other callers hold the rest, or if threads cannot be started.
  /// A lone caller gets the same ones in the same order every time.
  static std::vector<Hired> hire(int count);

  /// Asks a hired worker, once, to run `job`. It may start late or not at all, so nothing should depend on
  /// it.
  void offer(Job job);

 private:
  /// The worker at `link`, which is started if there is none yet. Null if that fails.
  static Worker* find_or_start(std::atomic<Worker*>& link);
  [[noreturn]] void serve();
  void await_offer(uint32_t offers_seen) const;

  std::atomic<bool> hired_ = false;
  std::atomic<Job*> job_ = nullptr;  ///< Owned by whoever takes it out.
  std::atomic<uint32_t> offers_ = 0;
  std::atomic<Worker*> next_ = nullptr;
};

}  // namespace intarsia::runtime
