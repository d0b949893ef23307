#include "broker/shard_client/replicas/replica_hedging.h"

#include <algorithm>
#include <utility>

#include "common/telemetry/metrics.h"

namespace fieldstone::broker {
namespace {

// The resolution of an event loop's timers.
constexpr std::chrono::milliseconds kMinHedgeDelay{1};

constexpr double kHedgesPerStep = 0.05;
// A time-based refill, so that a broker with few searches can hedge any of them.
constexpr double kHedgesPerSecond = 10;

const telemetry::Counter kHedges(
    "fieldstone_hedges_total", "Steps that were started again on another replica for being slow.");

}  // namespace

// The estimate is stable where it rises once for every 19 falls. Its steps are multiplicative, so
// it converges quickly at any scale, and an outlier moves it no more than any other slow step.
void HedgeDelay::Record(Clock::duration latency) {
  constexpr double kDown = 0.995;
  constexpr double kUp = 1.1;
  percentile_ *= latency > percentile_ ? kUp : kDown;
}

Clock::duration HedgeDelay::delay() const {
  return std::max<Clock::duration>(std::chrono::duration_cast<Clock::duration>(2 * percentile_),
                                   kMinHedgeDelay);
}

void HedgeBudget::CountStep() { tokens_ = std::min(tokens_ + kHedgesPerStep, kMaxTokens); }

bool HedgeBudget::TryAcquire(Deadline now) {
  const std::chrono::duration<double> passed = now - std::exchange(last_refill_time_, now);
  tokens_ = std::min(tokens_ + (passed.count() * kHedgesPerSecond), kMaxTokens);
  if (tokens_ < 1) return false;
  --tokens_;
  kHedges.Add();
  return true;
}

}  // namespace fieldstone::broker
