#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"

namespace fieldstone {

// How long to retry a call while a server restarts or is overloaded.
struct RetryPolicy {
  // Timeout for retrying UNAVAILABLE.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
  // Timeout for retrying WRITE_QUEUE_FULL, OVERLOADED and RATE_LIMITED. It is longer because the
  // server is up and serving other calls.
  std::chrono::milliseconds queue_timeout = std::chrono::minutes(10);
  // If set, called with the first error of each outage.
  std::function<void(const absl::Status&)> on_outage;
};

// Decides whether to retry a call, and sleeps between attempts. Not thread-safe.
class Backoff {
 public:
  explicit Backoff(RetryPolicy policy) : policy_(std::move(policy)) {}

  // Returns true, after a pause, if a call that ended with `status` should be made again.
  bool ShouldRetry(const absl::Status& status);

  // Restarts both timeouts, as after a successful call.
  void Reset() { outage_began_ = queue_filled_ = std::nullopt; }

 private:
  RetryPolicy policy_;
  std::optional<std::chrono::steady_clock::time_point> outage_began_;
  std::optional<std::chrono::steady_clock::time_point> queue_filled_;
};

// Repeats `call`, which returns an absl::Status or StatusOr, while `policy` allows, and returns the
// last result.
template <typename Call>
std::invoke_result_t<Call> Retrying(const RetryPolicy& policy, Call call) {
  Backoff backoff(policy);
  while (true) {
    auto result = call();
    if constexpr (std::is_same_v<decltype(result), absl::Status>) {
      if (!backoff.ShouldRetry(result)) return result;
    } else if (!backoff.ShouldRetry(result.status())) {
      return result;
    }
  }
}

}  // namespace fieldstone
