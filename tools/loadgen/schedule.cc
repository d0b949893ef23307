#include "tools/loadgen/schedule.h"

#include <sys/prctl.h>

#include <algorithm>
#include <thread>

namespace fieldstone::loadgen {

TimePoint AddSeconds(TimePoint start, double seconds) {
  using Seconds = std::chrono::duration<double>;
  constexpr Seconds kMaxDuration =
      std::chrono::years(100);  // int64 nanoseconds overflow at 292 years.
  return start + std::chrono::round<TimePoint::duration>(std::min(Seconds(seconds), kMaxDuration));
}

Schedule::Schedule(std::span<const v1::SearchRequest> requests, RunOptions options)
    : requests_(requests),
      options_(options),
      end_(options.seconds > 0 ? AddSeconds(start_, options.seconds) : TimePoint::max()) {
  // Linux may otherwise wake a sleeper 50 µs late, which is longer than most searches take. The
  // setting passes to the threads that this one starts.
  if (has_fixed_rate()) prctl(PR_SET_TIMERSLACK, 1);
}

std::optional<Schedule::ScheduledRequest> Schedule::Next(TimePoint now) {
  const uint64_t index = next_index_.fetch_add(1, std::memory_order_relaxed);
  const TimePoint due_time =
      has_fixed_rate() ? AddSeconds(start_, static_cast<double>(index) / options_.rate) : now;
  if (options_.seconds > 0 ? due_time >= end_ : index >= requests_.size()) return std::nullopt;
  if (due_time > now) std::this_thread::sleep_until(due_time);
  return ScheduledRequest{.request = &requests_[index % requests_.size()], .due_time = due_time};
}

}  // namespace fieldstone::loadgen
