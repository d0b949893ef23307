#pragma once

#include <deque>
#include <functional>
#include <iosfwd>
#include <limits>
#include <optional>
#include <thread>
#include <vector>

#include "common/base/mutex.h"

namespace fieldstone {

// Runs tasks in FIFO order on at most `max_threads` threads. Threads start on demand and exit after
// a second of idleness, so that the allocator can release their caches. Thread-safe.
class ThreadPool {
 public:
  static constexpr int kUnlimited = std::numeric_limits<int>::max();

  // `name` shows in tools such as top, and has 15 bytes at most.
  ThreadPool(const char* name, int max_threads);
  // Runs the queued tasks, then joins the threads.
  ~ThreadPool();

  size_t size() const { return max_threads_; }

  void Submit(std::function<void()> task);

 private:
  void RunWorker(size_t slot);

  const char* const name_;
  const size_t max_threads_;
  Mutex mutex_;
  ConditionVariable task_available_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  size_t idle_count_ ABSL_GUARDED_BY(mutex_) = 0;
  // The destructor reads it without the lock: nothing modifies it once `stopping_` is set.
  std::vector<std::thread> threads_ ABSL_GUARDED_BY(mutex_);
  // Indexes into `threads_` of threads that have exited.
  std::vector<size_t> free_slots_ ABSL_GUARDED_BY(mutex_);
};

// Returns the number of CPUs in the affinity mask, capped by the cgroup's CPU quota. At least 1.
int GetAvailableCores();

// Parses a cgroup's `cpu.max`, such as "150000 100000", into a number of cores, rounded up. Returns
// nothing if it sets no limit.
std::optional<int> ParseCpuQuota(std::istream& cpu_max);

}  // namespace fieldstone
