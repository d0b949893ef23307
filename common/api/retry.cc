#include "common/api/retry.h"

#include <algorithm>
#include <random>
#include <thread>

#include "absl/strings/match.h"

#include "common/base/error_reason.h"

namespace fieldstone {
namespace {

// Whether a running server has rejected the call temporarily.
bool IsRejectedForLoad(const absl::Status& status) {
  // The text identifies the reason in a status without a payload. "Threadpool Exhausted" is gRPC's
  // own rejection.
  const auto has_reason = [&status](ErrorReason reason) {
    return HasReason(status, reason) || absl::StrContains(status.message(), GetReasonName(reason));
  };
  return absl::IsResourceExhausted(status) &&
         (has_reason(ErrorReason::kWriteQueueFull) || has_reason(ErrorReason::kOverloaded) ||
          has_reason(ErrorReason::kRateLimited) ||
          absl::StrContains(status.message(), "Threadpool Exhausted"));
}

// Keeps clients that were rejected together from retrying together.
double GetJitterFactor() {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::uniform_real_distribution(0.75, 1.25)(random);
}

}  // namespace

bool Backoff::ShouldRetry(const absl::Status& status) {
  using Duration = std::chrono::steady_clock::duration;
  constexpr Duration kMinDelay = std::chrono::milliseconds(20);
  constexpr Duration kMaxDelay = std::chrono::milliseconds(250);

  const bool is_rejected = IsRejectedForLoad(status);
  if (!is_rejected && !absl::IsUnavailable(status)) return false;
  const auto now = std::chrono::steady_clock::now();
  // A rejection shows that the server is up.
  if (is_rejected) outage_began_.reset();
  auto& start = is_rejected ? queue_filled_ : outage_began_;
  if (!start) {
    start = now;
    if (policy_.on_outage && !is_rejected) policy_.on_outage(status);
  }
  const Duration waited = now - *start;
  if (waited >= (is_rejected ? policy_.queue_timeout : policy_.timeout)) return false;
  std::this_thread::sleep_for(std::clamp(waited, kMinDelay, kMaxDelay) * GetJitterFactor());
  return true;
}

}  // namespace fieldstone
