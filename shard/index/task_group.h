#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "common/base/mutex.h"
#include "common/base/thread_pool.h"

namespace fieldstone::shard {

class DiskMonitor;

// Tracks one owner's tasks on a shared thread pool. They start in submission order, and the
// destructor waits for them. Thread-safe.
class TaskGroup {
 public:
  explicit TaskGroup(ThreadPool& pool) : pool_(pool) {}
  ~TaskGroup() { Wait(); }

  void Submit(std::function<void()> task);

  // Returns when no task is queued or running.
  void Wait();

  // Tasks that are blocked on another shard's disk can occupy all threads of the pool. While such a
  // disk is stalled and `own_disk` is not, this starts a queued task on a thread of the group's
  // own. Call it periodically.
  void PreventStarvation(const DiskMonitor& own_disk);

 private:
  // Shared with the pools' queues, where a call of RunNextTask() can outlive the group.
  struct Queue {
    // Does nothing if no task is waiting.
    void RunNextTask();

    Mutex mutex;
    ConditionVariable idle;
    std::deque<std::function<void()>> waiting_tasks ABSL_GUARDED_BY(mutex);
    int unfinished_count ABSL_GUARDED_BY(mutex) = 0;
  };

  ThreadPool& pool_;
  const std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  ThreadPool fallback_pool_{"fallback", 1};
};

}  // namespace fieldstone::shard
