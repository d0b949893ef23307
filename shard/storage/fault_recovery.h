#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "common/base/deadline.h"

namespace fieldstone::shard {

class Database;

// Resumes the writes of a Database after a write error: probes the disk with backoff, and reopens
// RocksDB once the probe succeeds. Not thread-safe.
class FaultRecovery {
 public:
  enum class Result : uint8_t { kStillFailing, kResumed, kReopened };

  // The minimum interval between the log lines, or the costly retries, of a fault that recurs.
  static constexpr std::chrono::minutes kRecurringFaultInterval{1};

  // `database` must outlive this.
  explicit FaultRecovery(Database& database) : database_(database) {}

  // Logs `error`, and attempts recovery if the backoff has elapsed. Call it periodically while the
  // database has a write_error().
  Result HandleWriteError(const absl::Status& error);

 private:
  // Checks that a file can be written and synced in the staging directory.
  absl::Status ProbeDisk();

  Database& database_;
  std::optional<Clock::time_point> next_attempt_time_;
  Clock::time_point next_log_time_;
  bool fault_logged_ = false;
};

}  // namespace fieldstone::shard
