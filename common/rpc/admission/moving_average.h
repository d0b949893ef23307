#pragma once

#include <algorithm>
#include <chrono>

#include "common/base/deadline.h"

namespace fieldstone::overload {

// An exponential moving average of durations, over about 32 samples. Not thread-safe.
class MovingAverage {
 public:
  void Add(Clock::duration sample) {
    // Keeps a single stall from dominating the average.
    constexpr Clock::duration kMaxSample = std::chrono::seconds(1);
    constexpr int kWindow = 32;
    count_ = std::min(count_ + 1, kWindow);
    mean_ += (std::min(sample, kMaxSample) - mean_) / count_;
  }

  Clock::duration get() const { return mean_; }

 private:
  Clock::duration mean_{};
  int count_ = 0;
};

}  // namespace fieldstone::overload
