#pragma once

#include <algorithm>
#include <chrono>
#include <stop_token>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/base/rate_meter.h"

namespace fieldstone::shard {

// Limits one thread's background work to a fraction of a core while the search rate is high. It
// works in short bursts, so a search does not wait a whole time slice for the core. Not
// thread-safe.
class CpuThrottle {
 public:
  // `cpu_fraction` must be in (0, 1].
  CpuThrottle(RateMeter& searches, double cpu_fraction, std::stop_token stop)
      : searches_(searches), sleep_ratio_(1 / cpu_fraction - 1), stop_(std::move(stop)) {}

  // Sleeps if necessary. Call it every few microseconds of work. Returns CANCELLED once `stop` is
  // requested.
  absl::Status Poll() {
    if (++call_count_ % kCallsPerClockRead != 0) return absl::OkStatus();
    if (stop_.stop_requested()) return absl::CancelledError("stopped");
    if (sleep_ratio_ == 0) return absl::OkStatus();
    const Clock::duration elapsed = Clock::now() - burst_start_;
    if (elapsed < kBurstDuration) return absl::OkStatus();
    if (searches_.GetRatePerSecond() >= kBusySearchesPerSecond) {
      std::this_thread::sleep_for(std::min(elapsed, kMaxChargedDuration) * sleep_ratio_);
    }
    burst_start_ = Clock::now();
    return absl::OkStatus();
  }

 private:
  static constexpr unsigned kCallsPerClockRead = 8;
  static constexpr std::chrono::microseconds kBurstDuration{300};
  // Caps the work time of one burst: longer ones are mostly waits for the disk or the scheduler.
  static constexpr Clock::duration kMaxChargedDuration = std::chrono::milliseconds(20);
  // Below this, searches leave most of a core idle.
  static constexpr double kBusySearchesPerSecond = 200;

  RateMeter& searches_;
  const double sleep_ratio_;
  const std::stop_token stop_;
  unsigned call_count_ = 0;
  Deadline burst_start_ = Clock::now();
};

}  // namespace fieldstone::shard
