#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "shard/index/segment_set.h"
#include "shard/index/task_group.h"
#include "shard/storage/document_store.h"

namespace fieldstone::shard {

// The consecutive writes that one refresh makes searchable.
struct PendingRefresh {
  // The new documents are those of `documents` from this sequence number on.
  uint64_t first_sequence = 0;
  // The documents of earlier refreshes that the writes replaced or deleted.
  std::vector<uint64_t> deleted_sequences;
  // The size of the writes' JSON, plus kBytesPerDocument for each. Zero during recovery.
  size_t source_bytes = 0;
  // The document store after the last of the writes.
  std::shared_ptr<const DocumentSnapshot> documents;
};

// Builds segments for one collection's refreshes in parallel, and publishes them in submission
// order. Builders read the documents back from a snapshot, so no write is buffered a second time.
// A failed refresh is retried, and blocks the publication of later ones. Thread-safe.
class Refresher {
 public:
  // `on_published` is called on a builder thread after each attempt to publish.
  Refresher(const ShardContext& context, SegmentSet& segments, std::function<void()> on_published);

  // Starts to build `refresh`, whose `documents` must be set.
  void Submit(std::unique_ptr<PendingRefresh> refresh);

  // Applies backpressure: blocks while more refreshes are unpublished than there are builder
  // threads. Returns the error of a failed refresh that awaits its retry. Both waits can also
  // return early with an error of DiskMonitor::Wait().
  absl::Status WaitForCapacity();
  // Retries failed refreshes, and blocks until all submitted so far are published or one fails.
  absl::Status WaitUntilPublished();
  // Whether every submitted refresh is published.
  bool IsIdle() const;

  // Retries failed refreshes after a delay, and keeps queued ones from starving. Call it
  // periodically.
  void RunMaintenance();

 private:
  struct Job {
    std::unique_ptr<const PendingRefresh> refresh;
    // Accessed only by the job's builder until `built` is set, and then by the publishing thread.
    std::vector<std::shared_ptr<const Segment>> segments;
    // Both flags are guarded by `mutex_`. A failed job waits for RetryFailedJobsLocked().
    bool built = false;
    bool failed = false;
  };

  CpuThrottle MakeThrottle(const PendingRefresh& refresh) const;
  // Builds `job`, then publishes the built jobs at the front of the queue unless another thread is.
  void RunJob(Job& job) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status BuildSegments(Job& job) const;
  void RetryFailedJobsLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FailJobLocked(Job& job, const absl::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ShardContext& context_;
  SegmentSet& segments_;
  const std::function<void()> on_published_;

  mutable Mutex mutex_;
  // Signaled when a job is published or fails.
  ConditionVariable progress_;
  // Oldest first.
  std::deque<std::unique_ptr<Job>> unpublished_ ABSL_GUARDED_BY(mutex_);
  uint64_t published_count_ ABSL_GUARDED_BY(mutex_) = 0;
  bool publishing_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point failure_time_ ABSL_GUARDED_BY(mutex_);

  // Declared last, so that its tasks finish before the other members are destroyed.
  TaskGroup build_tasks_;
};

}  // namespace fieldstone::shard
