#include "broker/reindex/retrier.h"

#include <chrono>

#include "common/api/retry.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {

absl::Status Retrier::Run(const std::function<absl::Status()>& call) {
  Backoff backoff({.timeout = std::chrono::minutes(1)});
  while (true) {
    if (absl::Status status = call(); !backoff.ShouldRetry(status)) return status;
    const MutexLock lock(mutex_);
    RETURN_IF_ERROR(check_cancelled_());
  }
}

}  // namespace fieldstone::broker
