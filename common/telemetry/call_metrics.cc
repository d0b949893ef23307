#include "common/telemetry/call_metrics.h"

#include <utility>

#include "common/telemetry/log.h"

namespace fieldstone::telemetry {

CallMetrics::CallMetrics(std::string method)
    : method_(std::move(method)),
      latency_("fieldstone_request_duration_seconds",
               "From taking up a request to its answer, unless that was RESOURCE_EXHAUSTED.",
               {{"method", method_}}) {
  // Prometheus misses the first increment of a series that does not start at zero.
  using enum absl::StatusCode;
  for (const absl::StatusCode code : {kOk, kInternal, kDataLoss}) GetCallCounter(code);
}

const Counter& CallMetrics::GetCallCounter(absl::StatusCode code) {
  LazyCounter& entry = counters_by_code_[static_cast<size_t>(code)];
  std::call_once(entry.initialized, [&] {
    entry.calls.emplace("fieldstone_requests_total", "Requests that have been answered.",
                        Labels{{"method", method_}, {"code", absl::StatusCodeToString(code)}});
  });
  return *entry.calls;  // NOLINT(bugprone-unchecked-optional-access)
}

void CallMetrics::Record(const absl::Status& status, Clock::duration elapsed) {
  const absl::StatusCode code = status.code();
  GetCallCounter(code).Add();
  // Including fast rejections would make an overloaded server look fast.
  if (code != absl::StatusCode::kResourceExhausted) latency_.Observe(elapsed);

  static LogRateLimiter fault_log_limiter;
  const bool is_fault = code == absl::StatusCode::kInternal || code == absl::StatusCode::kDataLoss;
  const LogLevel level =
      is_fault && fault_log_limiter.TryAcquire(Clock::now()) ? LogLevel::kError : LogLevel::kDebug;
  if (!IsLogged(level)) return;
  // INVALID_ARGUMENT messages quote the rejected filter or document.
  const bool hides_error = code == absl::StatusCode::kInvalidArgument && !log_query_text;
  Log(level, "request",
      {{"method", method_},
       {"code", absl::StatusCodeToString(code)},
       {"error", hides_error ? "" : std::string(status.message())},
       {"ms", elapsed}});
}

}  // namespace fieldstone::telemetry
