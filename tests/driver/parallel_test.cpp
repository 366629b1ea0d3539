#include "driver/parallel.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <system_error>
#include <thread>
#include <vector>

namespace intarsia::driver {
namespace {

/// Returns the size that it replaces.
size_t set_default_stack_size(size_t size) {
  pthread_attr_t attributes;
  size_t old = 0;
  pthread_getattr_default_np(&attributes);
  pthread_attr_getstacksize(&attributes, &old);
  pthread_attr_setstacksize(&attributes, size);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
  return old;
}

TEST(ParallelFor, FinishesWhenNoThreadCanStart) {
  // No address space holds such a stack. A limit on processes would not bind the superuser.
  const size_t usual = set_default_stack_size(size_t{1} << 60);
  EXPECT_THROW(std::jthread([] {}).join(), std::system_error);
  std::vector<int> calls(100);
  EXPECT_NO_THROW(parallel_for(calls.size(), [&](size_t i) { ++calls[i]; }));
  set_default_stack_size(usual);
  EXPECT_THAT(calls, testing::Each(1));
}

}  // namespace
}  // namespace intarsia::driver
