#include "common/base/thread_pool.h"

#include <atomic>
#include <chrono>
#include <latch>
#include <optional>
#include <sstream>
#include <thread>

#include "gtest/gtest.h"

namespace fieldstone {
namespace {

TEST(CpuQuotaTest, AQuotaIsRoundedUp) {
  const auto parse_quota = [](const char* text) {
    std::istringstream cpu_max(text);
    return ParseCpuQuota(cpu_max);
  };
  EXPECT_EQ(parse_quota("200000 100000\n"), 2);
  EXPECT_EQ(parse_quota("250000 100000\n"), 3);
  EXPECT_EQ(parse_quota("10000 100000\n"), 1);
  EXPECT_EQ(parse_quota("max 100000\n"), std::nullopt);
  EXPECT_EQ(parse_quota(""), std::nullopt);
}

TEST(ThreadPoolTest, RunsTasksConcurrentlyAlsoAfterIdleThreadsExit) {
  std::atomic<int> finished_count = 0;
  {
    std::latch first(4);
    std::latch second(4);
    ThreadPool pool("test", 3);
    for (std::latch* barrier : {&first, &second}) {
      for (int i = 0; i < 3; ++i) {
        pool.Submit([barrier, &finished_count] {
          barrier->arrive_and_wait();
          ++finished_count;
        });
      }
      barrier->arrive_and_wait();
      if (barrier == &first) std::this_thread::sleep_for(std::chrono::milliseconds(1200));
    }
  }
  EXPECT_EQ(finished_count, 6);
}

TEST(ThreadPoolTest, RunsWhatTasksSubmitWhileItIsDestroyed) {
  std::atomic<int> run_count = 0;
  {
    ThreadPool pool("test", 2);
    for (int i = 0; i < 100; ++i) pool.Submit([&] { pool.Submit([&] { ++run_count; }); });
  }
  EXPECT_EQ(run_count, 100);
}

}  // namespace
}  // namespace fieldstone
