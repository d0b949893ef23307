#include <thread>

#include "tools/loadgen/load_driver.h"

namespace fieldstone::loadgen {
namespace {

class ThreadDriver final : public LoadDriver {
 public:
  ThreadDriver(Client& client, int connection_count, std::chrono::milliseconds timeout)
      : client_(client), connection_count_(connection_count), timeout_(timeout) {}

  std::vector<LatencyRecorder> Run(Schedule& schedule) override {
    std::vector<LatencyRecorder> recorders(connection_count_);
    {
      std::vector<std::jthread> threads;
      for (int i = 1; i < connection_count_; ++i) {
        threads.emplace_back([&, i] { RunConnection(schedule, recorders[i]); });
      }
      RunConnection(schedule, recorders[0]);
    }
    return recorders;
  }

 private:
  void RunConnection(Schedule& schedule, LatencyRecorder& recorder) const {
    v1::SearchResponse response;
    TimePoint now = std::chrono::steady_clock::now();
    while (const std::optional<Schedule::ScheduledRequest> scheduled = schedule.Next(now)) {
      const absl::Status status = client_.Search(*scheduled->request, timeout_, response);
      now = std::chrono::steady_clock::now();
      recorder.Record(status, *scheduled->request, response, now - scheduled->due_time);
    }
  }

  Client& client_;
  int connection_count_;
  std::chrono::milliseconds timeout_;
};

}  // namespace

std::unique_ptr<LoadDriver> MakeThreadDriver(Client& client, int connection_count,
                                             std::chrono::milliseconds timeout) {
  return std::make_unique<ThreadDriver>(client, connection_count, timeout);
}

}  // namespace fieldstone::loadgen
