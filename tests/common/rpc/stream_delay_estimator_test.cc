#include "common/rpc/admission/stream_delay_estimator.h"

#include <chrono>

#include "gtest/gtest.h"

namespace fieldstone::overload {
namespace {

using std::chrono::milliseconds;

double GetWaitMilliseconds(const StreamDelayEstimator& estimator) {
  return std::chrono::duration<double, std::milli>(estimator.EstimateWait()).count();
}

TEST(StreamDelayEstimatorTest, EstimatesTheWaitFromTheResponseRate) {
  StreamDelayEstimator estimator;
  const Deadline start = Clock::now();
  for (int i = 0; i < 500; ++i) estimator.RecordSent(start);
  estimator.RecordDequeued(100, start + milliseconds(50));
  EXPECT_NEAR(GetWaitMilliseconds(estimator), 200, 0.01);
  // A costly step's late answer is no progress.
  estimator.RecordDequeued(7, start + milliseconds(60));
  EXPECT_NEAR(GetWaitMilliseconds(estimator), 200, 0.01);
  estimator.Reset();
  EXPECT_EQ(GetWaitMilliseconds(estimator), 0);
}

TEST(StreamDelayEstimatorTest, IgnoresIdleTimeAndRoundTrips) {
  StreamDelayEstimator estimator;
  Deadline now = Clock::now();
  for (int i = 0; i < 100; ++i, now += milliseconds(1000)) {
    estimator.RecordDequeued(estimator.RecordSent(now), now + milliseconds(4));
  }
  for (int i = 0; i < 200; ++i) estimator.RecordSent(now);
  EXPECT_EQ(GetWaitMilliseconds(estimator), 0);
  estimator.RecordDequeued(200, now + milliseconds(10));
  EXPECT_NEAR(GetWaitMilliseconds(estimator), 10, 0.01);
}

TEST(StreamDelayEstimatorTest, IgnoresLightTrafficWhoseRoundTripsOverlap) {
  StreamDelayEstimator estimator;
  Deadline now = Clock::now();
  for (int i = 0; i < 1000; ++i, now += milliseconds(5)) {
    const uint64_t step = estimator.RecordSent(now);
    if (step > 2) estimator.RecordDequeued(step - 2, now);
  }
  for (int i = 0; i < 100; ++i) estimator.RecordSent(now);
  EXPECT_EQ(GetWaitMilliseconds(estimator), 0);
}

}  // namespace
}  // namespace fieldstone::overload
