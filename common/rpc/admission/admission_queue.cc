#include "common/rpc/admission/admission_queue.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iterator>
#include <utility>

#include "common/rpc/admission/rejection.h"

namespace fieldstone::overload {
namespace {

constexpr std::chrono::milliseconds kWorkBetweenPolls{10};

// After many arrivals, a batch starts fewer searches than have arrived since the last one. That
// moves the backlog from the sockets into this queue.
constexpr int kBatchSize = 16;
constexpr int kBacklogBatchSize = 4;
constexpr std::chrono::milliseconds kMaxBatchTime{1};

// This many searches may always queue, which keeps `start_interval_` up to date.
constexpr int kMinQueueCapacity = 4;

const telemetry::QueueMetrics kLoopQueueMetrics("loops");

}  // namespace

absl::Status AdmissionQueue::Admit(rpc::Event start, Deadline now, Deadline deadline) {
  const auto queue_length = std::ssize(waiting_);
  if (queue_length == 0 && work_since_poll_ < kWorkBetweenPolls) [[likely]] {
    start.Fire(true);
    last_work_time_ = Clock::now() - now;
    work_since_poll_ += last_work_time_;
    return absl::OkStatus();
  }
  ++arrival_count_;
  empty_poll_count_ = 0;
  if (queue_length >= kMinQueueCapacity &&
      load_limits.ExceedsWaitLimit(start_interval_.get() * queue_length, deadline - now)) {
    return RejectAsOverloaded(kLoopQueueMetrics,
                              "searches are arriving faster than they can be answered");
  }
  if (queue_length == 0) {
    work_since_poll_ = {};
    last_start_ = now;
    loop_.RunWhenIdle(on_batch_);
  }
  waiting_.push_back(start);
  kLoopQueueMetrics.length.Add(1);
  return absl::OkStatus();
}

// gRPC reads one socket per poll, and that may hold only a ping or a cancellation. So it takes
// several empty polls to show that no request is pending: as many as cost about 1% of the work
// done.
bool AdmissionQueue::HasPolledEnough() {
  constexpr std::chrono::microseconds kWorkPerPoll{100};
  const int64_t polls = std::clamp<int64_t>(last_work_time_ / kWorkPerPoll, 4, 64);
  return ++empty_poll_count_ >= polls || arrival_count_ > std::max<int64_t>(kBatchSize, polls);
}

void AdmissionQueue::ScheduleBatch(bool /*ok*/) { loop_.RunWhenIdle(on_batch_); }

// Schedules the next batch through a timer, since RunWhenIdle() would fire again without polling.
void AdmissionQueue::RunBatch(bool /*ok*/) {
  if (!HasPolledEnough()) return batch_timer_.ScheduleNoLaterThan(Deadline::min());
  const int max_count = arrival_count_ > kBatchSize ? kBacklogBatchSize : kBatchSize;
  arrival_count_ = empty_poll_count_ = 0;
  const Deadline batch_start = Clock::now();
  last_work_time_ = {};
  int started = 0;
  for (; started < max_count && last_work_time_ < kMaxBatchTime && !waiting_.empty(); ++started) {
    const rpc::Event start = waiting_.front();
    waiting_.pop_front();
    start.Fire(true);
    const Deadline now = Clock::now();
    start_interval_.Add(now - std::exchange(last_start_, now));
    last_work_time_ = now - batch_start;
  }
  kLoopQueueMetrics.length.Add(-started);
  if (!waiting_.empty()) batch_timer_.ScheduleNoLaterThan(Deadline::min());
}

}  // namespace fieldstone::overload
