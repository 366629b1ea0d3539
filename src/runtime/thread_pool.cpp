#include "runtime/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <memory>
#include <thread>
#include <utility>

#include "runtime/processor.h"
#include "runtime/thread_count.h"

namespace intarsia::runtime {
namespace {

/// A few microseconds: most waits at a barrier are shorter.
constexpr int kSpinsBeforeYielding = 128;

/// Covers the gap between two calls in a loop. Waking a thread takes as long as several launches do.
constexpr std::chrono::milliseconds kSpinBeforeSleeping{2};

// The pool is a list that only grows, and takes no lock that a fork could leave held. Workers are never
// destroyed, so the process may exit while they run.
std::atomic<Worker*> first_worker = nullptr;
std::atomic<int> processors = 0;

// Threads do not survive a fork, so the child forgets them.
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] {
  first_worker = nullptr;
  processors = 0;
});

}  // namespace

void Backoff::wait() {
  if (spins_ < kSpinsBeforeYielding) {
    ++spins_;
    pause_processor();
  } else {
    std::this_thread::yield();
  }
}

std::vector<Worker*> Worker::hire(int count) {
  if (processors == 0) processors = available_processors();
  // Concurrent callers together get no more workers than fill the machine.
  const int pool_size = std::max(count, processors - 1);

  std::vector<Worker*> workers;
  workers.reserve(count);
  std::atomic<Worker*>* link = &first_worker;
  for (int i = 0; i < pool_size && std::ssize(workers) < count; ++i) {
    Worker* worker = find_or_start(*link);
    if (!worker) break;
    if (!worker->hired_.exchange(true)) workers.push_back(worker);
    link = &worker->next_;
  }
  return workers;
}

Worker* Worker::find_or_start(std::atomic<Worker*>& link) {
  Worker* found = link;
  if (found) return found;
  try {
    auto fresh = std::make_unique<Worker>();
    if (!link.compare_exchange_strong(found, fresh.get())) return found;
    // If its thread fails to start, the worker stays in the list as one that never takes up an offer.
    Worker* worker = fresh.release();
    std::thread(&Worker::serve, worker).detach();
    return worker;
  } catch (const std::exception&) {
    return nullptr;
  }
}

void Worker::offer(std::function<void()> job) {
  job_ = std::move(job);
  state_ = Offered;
  state_.notify_one();
}

void Worker::release() {
  if (uint32_t state = Offered; !state_.compare_exchange_strong(state, Idle)) {
    for (Backoff backoff; state_ != Idle;) backoff.wait();
  }
  hired_ = false;
}

void Worker::serve() {
  pthread_setname_np(pthread_self(), "intarsia");
  while (true) {
    await_offer();
    if (uint32_t state = Offered; state_.compare_exchange_strong(state, Working)) {
      job_();
      state_ = Idle;
    }
  }
}

void Worker::await_offer() {
  const auto bedtime = std::chrono::steady_clock::now() + kSpinBeforeSleeping;
  for (Backoff backoff; state_ == Idle && std::chrono::steady_clock::now() < bedtime;) backoff.wait();
  state_.wait(Idle);
}

}  // namespace intarsia::runtime
