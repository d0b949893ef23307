#pragma once

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"

namespace fieldstone::broker {

// Bounds the share of a broker's --max-calls that may be blocked on one shard, so that a hung shard
// leaves threads for the calls to other shards. Thread-safe.
class ShardCallLimiter {
 public:
  // Reserves a slot for one call, or returns an OVERLOADED error. Does not block.
  absl::Status Acquire() ABSL_LOCKS_EXCLUDED(mutex_);
  // Frees the slot of a successful Acquire(). `timed_out` is whether the call exceeded its
  // deadline, in which case it is no evidence that the shard is responsive.
  void Release(bool timed_out) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  Mutex mutex_;
  int active_call_count_ ABSL_GUARDED_BY(mutex_) = 0;
  // When the shard last responded, or received a call while it had none.
  Deadline last_progress_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::broker
