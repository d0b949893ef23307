#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

#include "fieldstone/v1/search.pb.h"

namespace fieldstone::loadgen {

using TimePoint = std::chrono::steady_clock::time_point;

// Returns `start` plus `seconds`, capped at 100 years.
TimePoint AddSeconds(TimePoint start, double seconds);

struct RunOptions {
  // How long to cycle through the requests. Zero sends each once.
  double seconds = 0;
  // Requests per second (open loop). Zero sends one whenever a connection is idle (closed loop).
  double rate = 0;
};

// Assigns the requests of a run and their send times. The run starts at construction. Thread-safe.
class Schedule {
 public:
  struct ScheduledRequest {
    const v1::SearchRequest* request;
    // Latency is measured from here, which avoids coordinated omission when every connection is
    // busy.
    TimePoint due_time;
  };

  // `requests` must not be empty, and must outlive the schedule.
  Schedule(std::span<const v1::SearchRequest> requests, RunOptions options);

  // Sleeps until the next request is due and returns it, or returns nullopt at the end of the run.
  std::optional<ScheduledRequest> Next(TimePoint now);

  bool has_fixed_rate() const { return options_.rate > 0; }
  TimePoint start() const { return start_; }

 private:
  const std::span<const v1::SearchRequest> requests_;
  const RunOptions options_;
  const TimePoint start_ = std::chrono::steady_clock::now();
  const TimePoint end_;
  std::atomic<uint64_t> next_index_ = 0;
};

}  // namespace fieldstone::loadgen
