#pragma once

#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "common/base/mutex.h"

namespace fieldstone::broker {

// Retries the steps of a long job through a failover or a shard restart, which would otherwise
// discard all its work, until the job is cancelled. Thread-safe.
class Retrier {
 public:
  // `check_cancelled` is called between attempts, by one thread at a time. An error from it ends
  // the retries, and is returned.
  explicit Retrier(std::function<absl::Status()> check_cancelled)
      : check_cancelled_(std::move(check_cancelled)) {}

  // Repeats `call` while it fails with UNAVAILABLE, for up to a minute.
  absl::Status Run(const std::function<absl::Status()>& call);

 private:
  Mutex mutex_;
  const std::function<absl::Status()> check_cancelled_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::broker
