#pragma once

#include <chrono>

namespace fieldstone {

// The monotonic clock of all timeouts. Deadline is also the type of other points in time.
using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline constexpr Deadline kNoDeadline = Deadline::max();

}  // namespace fieldstone
