#include "common/rpc/admission/worker_queue.h"

#include <algorithm>
#include <utility>

#include "common/rpc/admission/rejection.h"
#include "common/shard_api/shard_client.h"

namespace fieldstone::overload {

WorkerQueue::WorkerQueue(const char* queue_name, const char* cause, int thread_count,
                         int visit_count)
    : metrics_(queue_name),
      wait_histogram_("fieldstone_queue_wait_seconds", "How long tasks waited for a worker thread.",
                      {{"queue", queue_name}}),
      cause_(cause),
      thread_count_(thread_count),
      visit_count_(visit_count) {}

absl::Status WorkerQueue::Admit(const void* search, Deadline deadline) {
  {
    const MutexLock lock(mutex_);
    // One task per thread may always wait, which keeps the threads busy and `task_time_` current.
    if (waiting_count_ < thread_count_ ||
        (search != nullptr && tasks_by_search_.contains(search))) {
      return absl::OkStatus();
    }
    const Deadline now = Clock::now();
    // The average does not reflect tasks that are still running.
    const Clock::duration wait =
        std::max(task_time_.get() * waiting_count_ / thread_count_, now - last_progress_time_);
    if (!load_limits.ExceedsWaitLimit(wait * visit_count_, deadline - now)) return absl::OkStatus();
  }
  return RejectAsOverloaded(metrics_, cause_);
}

void WorkerQueue::Submit(ThreadPool& pool, const void* search, std::function<void()> task) {
  const Deadline arrived = Clock::now();
  metrics_.length.Add(1);
  {
    const MutexLock lock(mutex_);
    if (waiting_count_++ == 0) last_progress_time_ = arrived;
    if (search != nullptr) ++tasks_by_search_[search];
  }
  pool.Submit([this, search, arrived, task = std::move(task)] {
    const Deadline started = Clock::now();
    metrics_.length.Add(-1);
    wait_histogram_.Observe(started - arrived);
    MutexLock lock(mutex_);
    --waiting_count_;
    last_progress_time_ = started;
    lock.Unlock();
    task();
    const Clock::duration time = Clock::now() - started;
    lock.Lock();
    task_time_.Add(time);
    if (search != nullptr && --tasks_by_search_[search] == 0) tasks_by_search_.erase(search);
  });
}

// These are never destroyed, since a task may still be ending when the process does.

WorkerQueue& GetRankingQueue() {
  static auto* const queue =
      new WorkerQueue("rankings", "too many costly searches are waiting", GetSearchWorkerCount());
  return *queue;
}

ThreadPool& GetRankingPool() {
  static auto* const pool = new ThreadPool("search ranker", GetSearchWorkerCount());
  return *pool;
}

WorkerQueue& GetFetchQueue() {
  // A search queues once for its documents, and again for their snippets.
  static auto* const queue =
      new WorkerQueue("fetches", "too many searches are waiting for documents",
                      GetSearchWorkerCount(), /*visit_count=*/2);
  return *queue;
}

}  // namespace fieldstone::overload
