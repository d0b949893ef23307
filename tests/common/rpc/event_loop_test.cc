#include "common/rpc/event_loop.h"

#include <chrono>
#include <functional>
#include <future>
#include <thread>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace fieldstone::rpc {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using namespace std::chrono_literals;

// Runs a function when its timer fires, and keeps the loop alive until then.
class OneShotTimer final : public EventLoop::ActiveHandle {
 public:
  static EventLoop::Timer& Add(EventLoop& loop, std::function<void()> task) {
    return (new OneShotTimer(loop, std::move(task)))->timer_;
  }

  void OnDrain() override { timer_.ScheduleNoLaterThan(Deadline::min()); }

 private:
  OneShotTimer(EventLoop& loop, std::function<void()> task)
      : ActiveHandle(loop),
        task_(std::move(task)),
        timer_(loop, Event::To<&OneShotTimer::Fire>(this)) {}

  void Fire(bool /*ok*/) {
    task_();
    delete this;
  }

  std::function<void()> task_;
  EventLoop::Timer timer_;
};

TEST(EventLoopTest, RunsEachThreadsTasksInOrder) {
  constexpr int kTasks = 2000;
  std::vector<int> next(4);
  {
    EventLoop loop;
    std::vector<std::jthread> threads;
    threads.reserve(next.size());
    for (int& expected : next) {
      threads.emplace_back([&] {
        for (int task = 0; task < kTasks; ++task) {
          loop.Post([&expected, task] { expected += expected == task ? 1 : 0; });
        }
      });
    }
  }
  EXPECT_THAT(next, Each(kTasks));
}

TEST(EventLoopTest, TimersKeepTheirEarliestTimeAndFireBeforeTheLoopStops) {
  std::vector<int> fired;
  const Deadline start = Clock::now();
  {
    EventLoop loop;
    loop.Post([&] {
      OneShotTimer::Add(loop, [&] { fired.push_back(20); }).ScheduleNoLaterThan(start + 20ms);
      EventLoop::Timer& timer = OneShotTimer::Add(loop, [&] { fired.push_back(10); });
      timer.ScheduleNoLaterThan(start + 30ms);
      timer.ScheduleNoLaterThan(start + 10ms);
      timer.ScheduleNoLaterThan(start + 40ms);
    });
  }
  EXPECT_THAT(fired, ElementsAre(10, 20));
  EXPECT_GE(Clock::now() - start, 20ms);
}

TEST(EventLoopTest, DrainNotifiesActiveHandles) {
  bool drained = false;
  {
    EventLoop loop;
    loop.Post([&] { OneShotTimer::Add(loop, [&] { drained = loop.draining(); }); });
    loop.Drain();
  }
  EXPECT_TRUE(drained);
}

TEST(EventLoopTest, ABusyQueueDelaysIdleEventsButDoesNotStarveThem) {
  struct Spinner {
    void Spin() {
      if (idle) return done.set_value(iteration_count);
      ++iteration_count;
      loop->Post([this] { Spin(); });
    }
    void OnIdle(bool /*ok*/) { idle = true; }

    EventLoop* loop = nullptr;
    int iteration_count = 0;
    bool idle = false;
    std::promise<int> done;
  } spinner;
  const Event on_idle = Event::To<&Spinner::OnIdle>(&spinner);
  std::future<int> done = spinner.done.get_future();
  EventLoop loop;
  spinner.loop = &loop;
  loop.Post([&] {
    loop.RunWhenIdle(on_idle);
    spinner.Spin();
  });
  const int iteration_count = done.get();
  EXPECT_GT(iteration_count, 10);
  EXPECT_LT(iteration_count, 1000);
}

}  // namespace
}  // namespace fieldstone::rpc
