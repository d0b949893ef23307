#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>

#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "shard/replication/topics.h"
#include "shard/replication/watermark.h"

namespace fieldstone::replication {

class Producer;

// Finds the end of a shard's log by appending a probe record. Querying the end offset is not
// enough: a partitioned Kafka broker keeps reporting a stale one, but cannot accept a record.
// Thread-safe.
class LogEndProber {
 public:
  explicit LogEndProber(const Topics& topics);
  ~LogEndProber();

  // Returns a position past every write that was acknowledged before the call, or within a few
  // seconds UNAVAILABLE. Concurrent callers share a probe.
  absl::StatusOr<int64_t> FindEnd(const std::stop_token& stop);

  // The last end that was found, and why the last probe failed.
  const Watermark& end() const { return end_; }

 private:
  absl::StatusOr<int64_t> SendProbe(const std::stop_token& stop);

  const Topics& topics_;
  Watermark end_{"writing to Kafka", 0};
  // Used only by the caller that has set `probing_`.
  std::unique_ptr<Producer> producer_;

  Mutex mutex_;
  ConditionVariable probe_finished_;
  bool probing_ ABSL_GUARDED_BY(mutex_) = false;
  // These describe the last finished probe.
  Deadline last_start_time_ ABSL_GUARDED_BY(mutex_);
  Deadline last_end_time_ ABSL_GUARDED_BY(mutex_);
  absl::StatusOr<int64_t> last_result_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::replication
