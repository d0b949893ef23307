#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "common/base/mutex.h"
#include "common/base/thread_pool.h"
#include "shard/storage/disk_monitor.h"

namespace fieldstone::shard {

// Runs tasks that block on the disk on a thread of its own, one at a time, so that their callers
// can stop waiting as DiskMonitor::Wait() does. Thread-safe.
class DiskWorker {
 public:
  // A task outlives a caller that stops waiting, so it must own its arguments.
  using Task = std::function<absl::Status()>;

  // `monitor` must outlive this. If it has no timeout, tasks run on their callers' threads.
  DiskWorker(const char* thread_name, const DiskMonitor& monitor)
      : monitor_(monitor), thread_(thread_name, 1) {}

  // Returns the result of `task`, or the error that ended the wait. Rejects `task` if the disk is
  // stalled.
  absl::Status Run(Task task) { return Submit(std::move(task), /*coalesce=*/false); }
  // Run() for equivalent tasks: callers share one that has not yet started.
  absl::Status RunCoalesced(Task task) { return Submit(std::move(task), /*coalesce=*/true); }
  // Waits for the tasks whose callers have stopped waiting.
  void Drain();

 private:
  struct Job {
    std::optional<absl::Status> result;
    ConditionVariable finished;
  };

  absl::Status Submit(Task task, bool coalesce);

  const DiskMonitor& monitor_;
  // Also guards each job's `result`.
  Mutex mutex_;
  // The last job submitted, until it starts.
  std::shared_ptr<Job> queued_job_ ABSL_GUARDED_BY(mutex_);
  ThreadPool thread_;
};

}  // namespace fieldstone::shard
