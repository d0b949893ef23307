#pragma once

#include <functional>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "common/base/thread_pool.h"
#include "common/rpc/admission/moving_average.h"
#include "common/telemetry/metrics.h"

namespace fieldstone::overload {

// Admission control for one kind of task that waits for a thread pool. It estimates the wait from
// the queue length and the recent task duration, and rejects a search immediately if that is too
// long. So admitted searches finish in time at any arrival rate, and a burst that fits is never
// rejected. Thread-safe.
class WorkerQueue {
 public:
  // `thread_count` threads run the tasks, and a search may queue `visit_count` times in sequence.
  // `queue_name` labels the metrics, and `cause` is the message of a rejection.
  WorkerQueue(const char* queue_name, const char* cause, int thread_count, int visit_count = 1);

  // Returns OK, or OVERLOADED. A `search` that has a task here already is always admitted, since
  // that task would be wasted otherwise. It may be null.
  absl::Status Admit(const void* search, Deadline deadline);

  // Never rejects. This object must outlive the task.
  void Submit(ThreadPool& pool, const void* search, std::function<void()> task);

 private:
  const telemetry::QueueMetrics metrics_;
  const telemetry::Histogram wait_histogram_;
  const char* const cause_;
  const int thread_count_;
  const int visit_count_;

  Mutex mutex_;
  int waiting_count_ ABSL_GUARDED_BY(mutex_) = 0;
  MovingAverage task_time_ ABSL_GUARDED_BY(mutex_);
  // When a task last started, or arrived to find none waiting.
  Deadline last_progress_time_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<const void*, int> tasks_by_search_ ABSL_GUARDED_BY(mutex_);
};

// The process-wide queue and pool for ranking that is too expensive for an event loop. The pool is
// separate so that fetches never wait behind ranking.
WorkerQueue& GetRankingQueue();
ThreadPool& GetRankingPool();

// The process-wide queue for fetching and highlighting documents, which runs on a server's workers.
WorkerQueue& GetFetchQueue();

}  // namespace fieldstone::overload
