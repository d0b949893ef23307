#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"

namespace fieldstone::shard {

// Detects that a shard's disk has stalled: a write or sync neither completes nor fails. A thread
// cannot leave such a system call, but the calls that wait for that thread can. Thread-safe.
class DiskMonitor {
 public:
  // Registers one disk operation for its lifetime.
  class Operation {
   public:
    // `byte_count` is how much the operation may have to write, which extends its timeout.
    Operation(DiskMonitor& monitor, uint64_t byte_count);
    Operation(const Operation&) = delete;
    Operation& operator=(const Operation&) = delete;
    ~Operation();

   private:
    DiskMonitor& monitor_;
    std::list<Deadline>::iterator expiry_;
  };

  // `directory` is for error messages. Without a `timeout` the disk never counts as stalled.
  DiskMonitor(std::string directory, std::optional<Clock::duration> timeout);
  ~DiskMonitor();

  // Counts the stalled disks among all monitors of the process.
  static int CountStalledDisks();

  bool has_timeout() const { return timeout_.has_value(); }

  // Returns UNAVAILABLE with the reason DISK_STALLED while any operation is past its timeout.
  absl::Status CheckResponsive() const;

  // Waits on `condition` until `is_done` returns true. On a thread that serves an RPC (see
  // common/base/call_deadline.h) it can instead return DEADLINE_EXCEEDED or CheckResponsive()'s
  // error.
  absl::Status Wait(ConditionVariable& condition, Mutex& mutex,
                    absl::FunctionRef<bool()> is_done) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex);
  // Returns the result of `function`, run under `mutex`. The wait for `mutex` can fail as Wait()
  // can.
  absl::Status RunLocked(TimedMutex& mutex, absl::FunctionRef<absl::Status()> function) const
      ABSL_LOCKS_EXCLUDED(mutex);

 private:
  // Calls `try_until` with successive deadlines until it returns true or the call must end.
  absl::Status Poll(absl::FunctionRef<bool(Deadline)> try_until) const;

  const std::string directory_;
  const std::optional<Clock::duration> timeout_;
  mutable Mutex mutex_;
  // The deadline of each operation in progress.
  std::list<Deadline> expiries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::shard
