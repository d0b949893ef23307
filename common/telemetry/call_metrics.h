#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/telemetry/metrics.h"

namespace fieldstone::telemetry {

// Records the count and latency of one method's calls. Logs INTERNAL and DATA_LOSS errors, and at
// the debug level every call. Thread-safe.
class CallMetrics {
 public:
  explicit CallMetrics(std::string method);

  void Record(const absl::Status& status, Clock::duration elapsed);

 private:
  // Most methods return few distinct codes, so each code's series is created on first use.
  struct LazyCounter {
    std::once_flag initialized;
    std::optional<Counter> calls;
  };

  const Counter& GetCallCounter(absl::StatusCode code);

  const std::string method_;
  const Histogram latency_;
  std::array<LazyCounter, static_cast<int>(absl::StatusCode::kUnauthenticated) + 1>
      counters_by_code_;
};

}  // namespace fieldstone::telemetry
