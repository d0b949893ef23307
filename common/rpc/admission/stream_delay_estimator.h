#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "common/base/deadline.h"

namespace fieldstone::overload {

// Estimates how long a step that is sent now would queue in a stream before the peer reads it.
// Response latency shows that too late: by the time it rises, several times as many steps are in
// flight. Steps are numbered from 1 and dequeued in order, but may be answered in any order. Not
// thread-safe.
class StreamDelayEstimator {
 public:
  // Returns the new step's number.
  uint64_t RecordSent(Deadline now) {
    // With few steps in flight, the rate reflects arrivals and not the peer's capacity.
    if (sent_ - dequeued_ < kMinBacklog) StartSample(now);
    return ++sent_;
  }

  // Records that the peer has dequeued `step`, and therefore all earlier steps.
  void RecordDequeued(uint64_t step, Deadline now) {
    dequeued_ = std::clamp(step, dequeued_, sent_);
    const uint64_t steps = dequeued_ - sample_start_step_;
    // A sample of few steps mostly measures the network round trip.
    if (steps < kMinSampleSteps) return;
    const double decay = kDecayWindowSteps / (kDecayWindowSteps + static_cast<double>(steps));
    steps_ = (steps_ * decay) + static_cast<double>(steps);
    time_ =
        (time_ * decay) + std::min<Clock::duration>(now - sample_start_time_, steps * kMaxStepTime);
    StartSample(now);
  }

  // Forgets the steps in flight, which will not be answered.
  void Reset() { dequeued_ = sent_; }

  Clock::duration EstimateWait() const {
    if (steps_ == 0) return {};
    return std::chrono::duration_cast<Clock::duration>(time_ / steps_ * (sent_ - dequeued_));
  }

 private:
  static constexpr uint64_t kMinBacklog = 32;
  static constexpr uint64_t kMinSampleSteps = 16;
  static constexpr double kDecayWindowSteps = 256;
  // Keeps a single stall from dominating the estimate.
  static constexpr std::chrono::milliseconds kMaxStepTime{5};

  void StartSample(Deadline now) {
    sample_start_step_ = dequeued_;
    sample_start_time_ = now;
  }

  uint64_t sent_ = 0;
  uint64_t dequeued_ = 0;
  // The start of the current sample. Every step since then has joined a backlog.
  uint64_t sample_start_step_ = 0;
  Deadline sample_start_time_;
  // Exponentially decayed sums over all samples.
  double steps_ = 0;
  std::chrono::duration<double> time_{};
};

}  // namespace fieldstone::overload
