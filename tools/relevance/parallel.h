#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace fieldstone::relevance {

// Calls `work` with each index below `count`, on up to eight threads. Stops soon after a failure,
// and returns the failure with the lowest index.
absl::Status ForEachInParallel(size_t count, absl::FunctionRef<absl::Status(size_t)> work);

}  // namespace fieldstone::relevance
