#pragma once

#include <deque>

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/rpc/admission/moving_average.h"
#include "common/rpc/event_loop.h"

namespace fieldstone::overload {

// Admission control for the searches of one event loop. Use it only on that loop.
//
// Without it, a backlog would sit in gRPC and in socket buffers, where it can be neither measured
// nor rejected. So after every 10 ms of search work, one search is queued while the loop polls for
// other requests. Usually there are none. Otherwise the loop keeps reading requests faster than it
// starts them, in batches, and rejects those whose estimated wait is too long, until the queue is
// empty.
class AdmissionQueue {
 public:
  // The queue must be empty when it is destroyed.
  explicit AdmissionQueue(rpc::EventLoop& loop) : loop_(loop) {}

  // Fires `start`, now or when the search is dequeued, or else returns OVERLOADED.
  absl::Status Admit(rpc::Event start, Deadline now, Deadline deadline);

 private:
  // Whether the loop has polled enough since the last batch to start the next.
  bool HasPolledEnough();
  void ScheduleBatch(bool ok);
  void RunBatch(bool ok);

  rpc::EventLoop& loop_;
  std::deque<rpc::Event> waiting_;
  // Time spent on searches that started immediately, since one was last queued.
  Clock::duration work_since_poll_{};
  // Duration of the last search that started immediately, or of the last batch.
  Clock::duration last_work_time_{};
  // Arrivals since the last batch, including rejected ones.
  int arrival_count_ = 0;
  // Polls since the last batch or arrival.
  int empty_poll_count_ = 0;
  Deadline last_start_;
  // Time between the starts of consecutive queued searches.
  MovingAverage start_interval_;

  rpc::Event on_batch_ = rpc::Event::To<&AdmissionQueue::RunBatch>(this);
  rpc::EventLoop::Timer batch_timer_{loop_, rpc::Event::To<&AdmissionQueue::ScheduleBatch>(this)};
};

}  // namespace fieldstone::overload
