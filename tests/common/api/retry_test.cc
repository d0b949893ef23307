#include "common/api/retry.h"

#include <chrono>
#include <thread>

#include "common/base/error_reason.h"
#include "gtest/gtest.h"

namespace fieldstone {
namespace {

using namespace std::chrono_literals;

const absl::Status kQueueFullError = MakeErrorWithReason(ErrorReason::kWriteQueueFull, "full");
const absl::Status kUnavailableError = absl::UnavailableError("down");

TEST(BackoffTest, RetriesAFullQueueWithItsOwnTimeoutButNotAFullDisk) {
  Backoff backoff({.timeout = 0ms, .queue_timeout = 1h});
  EXPECT_TRUE(backoff.ShouldRetry(kQueueFullError));
  EXPECT_FALSE(backoff.ShouldRetry(absl::ResourceExhaustedError("No space left on device")));
  EXPECT_FALSE(Backoff({.timeout = 1h, .queue_timeout = 0ms}).ShouldRetry(kQueueFullError));
}

TEST(BackoffTest, RecognizesAReasonByItsPayloadOrItsName) {
  Backoff backoff({});
  EXPECT_TRUE(backoff.ShouldRetry(WithMessage(kQueueFullError, "no name")));
  EXPECT_TRUE(backoff.ShouldRetry(absl::ResourceExhaustedError("RATE_LIMITED: no payload")));
}

TEST(BackoffTest, AnOutageAfterAFullQueueIsReportedAndGetsTheFullTimeout) {
  int outages = 0;
  Backoff backoff({.timeout = 50ms, .on_outage = [&](const absl::Status&) { ++outages; }});
  EXPECT_TRUE(backoff.ShouldRetry(kQueueFullError));
  std::this_thread::sleep_for(50ms);
  EXPECT_TRUE(backoff.ShouldRetry(kUnavailableError));
  EXPECT_EQ(outages, 1);
  std::this_thread::sleep_for(50ms);
  EXPECT_FALSE(backoff.ShouldRetry(kUnavailableError));
}

}  // namespace
}  // namespace fieldstone
