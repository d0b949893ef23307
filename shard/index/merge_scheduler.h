#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "common/base/mutex.h"
#include "shard/index/cpu_throttle.h"
#include "shard/index/merge_policy.h"
#include "shard/index/segment_set.h"
#include "shard/index/task_group.h"

namespace fieldstone::shard {

// Runs one collection's merges: those that the merge policy selects in the background, and forced
// ones on the calling thread. Thread-safe.
class MergeScheduler {
 public:
  MergeScheduler(const ShardContext& context, SegmentSet& segments);
  ~MergeScheduler() { Stop(); }

  // Starts in the background the merges that the policy selects. Call it periodically.
  void MaybeScheduleMerges();

  // Runs the merges of PlanCompaction() on the current segments.
  absl::Status Compact();
  // Rebuilds the current segments from their stored documents.
  absl::Status Rebuild();
  void WaitForRebuild();

  // Cancels merges, compactions and rebuilds, and prevents new ones.
  void Stop();
  void Wait() { merge_tasks_.Wait(); }

  // Calls Stop(), then stores the in-memory segments. Unless it was already stopped, it also merges
  // any backlog, which a series of short-lived processes would otherwise keep growing.
  absl::Status Close();

 private:
  struct Job {
    std::vector<LiveSegment> inputs;
    bool store;
  };

  std::vector<SegmentSummary> SummarizeSegmentsLocked(const Snapshot& snapshot) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Job ClaimLocked(const Snapshot& snapshot, MergeWindow window, bool store)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<Job> ClaimNextLocked(std::optional<WriteLoad> load, uint64_t min_stored_bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Run(const Job& job, const std::stop_token& stop);
  // Blocks until no merge or rebuild is running.
  void WaitUntilIdleLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  CpuThrottle MakeThrottle(const std::stop_token& stop) const;

  const ShardContext& context_;
  SegmentSet& segments_;
  std::stop_source stop_;

  Mutex mutex_;
  ConditionVariable merge_finished_;
  absl::flat_hash_set<const Segment*> merging_segments_ ABSL_GUARDED_BY(mutex_);
  // No background merge starts while a thread is in WaitUntilIdleLocked(), or during a rebuild.
  int idle_waiter_count_ ABSL_GUARDED_BY(mutex_) = 0;
  bool rebuilding_ ABSL_GUARDED_BY(mutex_) = false;
  // When a bulk load was last detected. Initially now, since one may be about to start.
  Clock::time_point last_bulk_time_ ABSL_GUARDED_BY(mutex_) = Clock::now();
  Clock::time_point retry_time_ ABSL_GUARDED_BY(mutex_);

  TaskGroup merge_tasks_;
};

}  // namespace fieldstone::shard
