#pragma once

#include <algorithm>
#include <optional>

#include "common/base/deadline.h"

namespace fieldstone {

// The process-wide limits of admission control. A call beyond them fails with OVERLOADED.
struct LoadLimits {
  // Whether a search should be rejected rather than queue for `expected_wait`. It may use a third
  // of `time_to_deadline`; the rest is for other queues, execution and estimation error.
  bool ExceedsWaitLimit(Clock::duration expected_wait, Clock::duration time_to_deadline) const {
    return max_queue_wait && expected_wait > std::min(*max_queue_wait, time_to_deadline / 3);
  }

  // Applies to each queue separately. Unset outside a server, where the process is its only caller.
  std::optional<Clock::duration> max_queue_wait;
  // How long a disk write may take before the shard rejects writes. Unset outside a server.
  std::optional<Clock::duration> disk_timeout;
  // Limit on concurrent Search calls.
  int max_searches = 4096;
  // Limit on other concurrent calls, each of which occupies a thread.
  int max_calls = 1024;
};

// Not synchronized: modify it only before a server starts.
inline constinit LoadLimits load_limits;

}  // namespace fieldstone
