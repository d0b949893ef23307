#include "shard/storage/fault_recovery.h"

#include <algorithm>
#include <string>
#include <utility>

#include "common/base/status_macros.h"
#include "rocksdb/env.h"
#include "shard/storage/database.h"
#include "shard/storage/db_handle.h"
#include "shard/storage/rocksdb_status.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {
namespace {

constexpr std::chrono::milliseconds kResumeInterval{500};
// Writes resume only if a file of this size can be written.
constexpr size_t kProbeBytes = 1 << 20;

std::chrono::milliseconds GetRecoveryBackoff(const absl::Status& fault) {
  return absl::IsDataLoss(fault) ? FaultRecovery::kRecurringFaultInterval : kResumeInterval;
}

}  // namespace

FaultRecovery::Result FaultRecovery::HandleWriteError(const absl::Status& error) {
  const Clock::time_point start = Clock::now();
  if (!fault_logged_ && start >= next_log_time_) {
    spdlog::error("{}", std::string(error.message()));
    fault_logged_ = true;
    next_log_time_ = start + kRecurringFaultInterval;
  }
  if (!next_attempt_time_) next_attempt_time_ = start + GetRecoveryBackoff(error);
  if (start < *next_attempt_time_) return Result::kStillFailing;

  absl::Status status = ProbeDisk();
  const bool must_reopen = status.ok() && !database_.handle()->failure().ok();
  if (must_reopen) status = database_.Reopen();
  database_.SetFault(status);
  if (!status.ok()) {
    // A failed attempt may have replayed the whole write-ahead log, so wait at least as long again.
    const Clock::time_point now = Clock::now();
    next_attempt_time_ = now + std::max<Clock::duration>(GetRecoveryBackoff(status), now - start);
    return Result::kStillFailing;
  }
  next_attempt_time_.reset();
  if (std::exchange(fault_logged_, false)) {
    spdlog::info("writing to {} again", database_.directory().path().string());
  }
  return must_reopen ? Result::kReopened : Result::kResumed;
}

absl::Status FaultRecovery::ProbeDisk() {
  RETURN_IF_ERROR(database_.directory_->PrepareForWrites());
  rocksdb::Env& env = database_.env();
  const std::string path = database_.directory().staging() / "probe";
  const rocksdb::Status status =
      rocksdb::WriteStringToFile(&env, std::string(kProbeBytes, '\0'), path, /*should_sync=*/true);
  env.DeleteFile(path).PermitUncheckedError();
  return FromRocksDb(status);
}

}  // namespace fieldstone::shard
