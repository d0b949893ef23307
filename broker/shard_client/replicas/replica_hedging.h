#pragma once

#include <chrono>

#include "common/base/deadline.h"

namespace fieldstone::broker {

// Estimates how long to wait before hedging a step on another replica: twice the recent 95th
// percentile of latency. Not thread-safe.
class HedgeDelay {
 public:
  void Record(Clock::duration latency);
  Clock::duration delay() const;

 private:
  std::chrono::duration<double> percentile_ = std::chrono::milliseconds(10);
};

// A token bucket that limits hedges to a small fraction of all steps, so that a shard whose
// replicas are all overloaded does not get twice the work. Not thread-safe.
class HedgeBudget {
 public:
  void CountStep();
  // Takes a token for one hedge, or returns false if there is none.
  bool TryAcquire(Deadline now);

 private:
  // Enough to hedge the steps that are in flight on a replica when it stalls.
  static constexpr double kMaxTokens = 64;

  double tokens_ = kMaxTokens;
  Deadline last_refill_time_;
};

// The state that the searches of one shard on one event loop share.
struct HedgingState {
  HedgeDelay rank;
  HedgeDelay fetch;
  HedgeBudget budget;
  // Incremented for each search, to break ties between replicas.
  size_t round_robin_index = 0;
};

}  // namespace fieldstone::broker
