#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "common/base/deadline.h"
#include "common/base/mutex.h"

namespace fieldstone {

// Measures the recent rate of events or bytes. Thread-safe.
class RateMeter {
 public:
  // Does not read the clock, so it is cheap enough for every search.
  void Add(uint64_t amount) { window_total_.fetch_add(amount, std::memory_order_relaxed); }

  // Returns the mean rate over the last complete window. A call ends the current window if that is
  // at least 250 ms long.
  double GetRatePerSecond() {
    const MutexLock lock(mutex_);
    const Deadline now = Clock::now();
    if (const std::chrono::duration<double> elapsed = now - window_start_;
        elapsed.count() >= 0.25) {
      rate_ = static_cast<double>(window_total_.exchange(0, std::memory_order_relaxed)) /
              elapsed.count();
      window_start_ = now;
    }
    return rate_;
  }

 private:
  std::atomic<uint64_t> window_total_ = 0;
  Mutex mutex_;
  Deadline window_start_ ABSL_GUARDED_BY(mutex_) = Clock::now();
  double rate_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace fieldstone
