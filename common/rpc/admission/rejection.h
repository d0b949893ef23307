#pragma once

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/load_limits.h"
#include "common/telemetry/metrics.h"

namespace fieldstone::overload {

// Counts a rejection in `metrics`, and returns an OVERLOADED error with `cause`.
inline absl::Status RejectAsOverloaded(const telemetry::QueueMetrics& metrics, const char* cause) {
  metrics.rejections.Add();
  return MakeErrorWithReason(ErrorReason::kOverloaded,
                             absl::StrCat(cause, "; try again with backoff"));
}

}  // namespace fieldstone::overload
