#include "broker/catalog/shard_call_limiter.h"

#include <algorithm>
#include <chrono>

#include "common/base/load_limits.h"

#include "common/rpc/admission/rejection.h"

namespace fieldstone::broker {
namespace {

// A shard that has responded to no call for this long gets the lower limit.
constexpr std::chrono::milliseconds kShardProgressTimeout{500};
constexpr int kMaxCallsToUnresponsiveShard = 64;

const telemetry::QueueMetrics kShardCallMetrics("shard_calls");

}  // namespace

absl::Status ShardCallLimiter::Acquire() {
  const Deadline now = Clock::now();
  const MutexLock lock(mutex_);
  if (active_call_count_ == 0) last_progress_ = now;
  const int max_calls = load_limits.max_calls;
  const int limit = now - last_progress_ > kShardProgressTimeout
                        ? std::min(max_calls / 2, kMaxCallsToUnresponsiveShard)
                        : max_calls * 3 / 4;
  if (active_call_count_ >= std::max(1, limit)) {
    return overload::RejectAsOverloaded(
        kShardCallMetrics, "the calls that wait for this shard fill its share of --max-calls");
  }
  ++active_call_count_;
  kShardCallMetrics.length.Add(1);
  return absl::OkStatus();
}

void ShardCallLimiter::Release(bool timed_out) {
  kShardCallMetrics.length.Add(-1);
  const Deadline now = Clock::now();
  const MutexLock lock(mutex_);
  --active_call_count_;
  if (!timed_out) last_progress_ = now;
}

}  // namespace fieldstone::broker
