#include "common/rpc/runtime.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"

namespace fieldstone::rpc {
namespace {

// gRPC reads the errno of connect() after locking a mutex. Only the first contention in a process
// is affected, and CTest runs each test in its own process.
TEST(RuntimeTest, AContendedMutexDoesNotSetErrnoToEnoent) {
  PrepareRuntime();
  absl::Mutex mutex;
  // Abseil reads the CPU frequency when it enqueues a waiter behind another.
  std::array<int, 3> errno_values{};
  std::vector<std::thread> waiters;
  waiters.reserve(errno_values.size());
  mutex.Lock();
  for (int& errno_value : errno_values) {
    waiters.emplace_back([&] {
      errno = EINPROGRESS;
      const absl::MutexLock lock(&mutex);
      errno_value = errno;
    });
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  mutex.Unlock();
  for (std::thread& waiter : waiters) waiter.join();
  EXPECT_THAT(errno_values, testing::Each(testing::Ne(ENOENT)));
}

}  // namespace
}  // namespace fieldstone::rpc
