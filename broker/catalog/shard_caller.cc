#include "broker/catalog/shard_caller.h"

#include "common/base/error_reason.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {

absl::Status ShardCaller::RunLimited(int number, absl::FunctionRef<absl::Status()> send) const {
  ShardCallLimiter& limiter = shards_.call_limiter(number);
  RETURN_IF_ERROR(limiter.Acquire());
  const CallDeadlineScope scope(deadline_);  // An in-process shard reads the deadline from here.
  absl::Status status = send();
  if (absl::IsUnavailable(status) && Clock::now() >= deadline_) {
    status = WithCode(status, absl::StatusCode::kDeadlineExceeded);
  }
  limiter.Release(/*timed_out=*/absl::IsDeadlineExceeded(status));
  return status;
}

}  // namespace fieldstone::broker
