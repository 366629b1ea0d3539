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
  if (spins_left_ > 0) {
    --spins_left_;
    pause_processor();
  } else {
    std::this_thread::yield();
  }
}

std::vector<Worker::Hired> Worker::hire(int count) {
  if (processors == 0) processors = available_processors();
  // Concurrent callers together get no more workers than fill the machine.
  const int pool_size = std::max(count, processors - 1);

  std::vector<Hired> workers;
  workers.reserve(count);
  std::atomic<Worker*>* link = &first_worker;
  for (int i = 0; i < pool_size && std::ssize(workers) < count; ++i) {
    Worker* worker = find_or_start(*link);
    if (!worker) break;
    if (!worker->hired_.exchange(true)) workers.emplace_back(worker);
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

void Worker::offer(Job job) {
  job_ = new Job(std::move(job));
  ++offers_;
  offers_.notify_one();
}

void Worker::Release::operator()(Worker* worker) const {
  delete worker->job_.exchange(nullptr);
  worker->hired_ = false;
}

void Worker::serve() {
  pthread_setname_np(pthread_self(), "intarsia");
  while (true) {
    const uint32_t offers_seen = offers_;
    if (const std::unique_ptr<Job> job{job_.exchange(nullptr)}) (*job)();
    await_offer(offers_seen);
  }
}

void Worker::await_offer(uint32_t offers_seen) const {
  using Clock = std::chrono::steady_clock;
  const auto bedtime = Clock::now() + kSpinBeforeSleeping;
  for (Backoff backoff; offers_ == offers_seen && Clock::now() < bedtime;) backoff.wait();
  offers_.wait(offers_seen);
}

}  // namespace intarsia::runtime
