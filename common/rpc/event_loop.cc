#include "common/rpc/event_loop.h"

#include <grpc/support/time.h>
#include <grpcpp/alarm.h>
#include <grpcpp/completion_queue.h>

#include <chrono>
#include <future>
#include <utility>

namespace fieldstone::rpc {
namespace {

// How many events a busy queue may deliver before the idle events are fired.
constexpr int kMaxEventsBeforeIdle = 64;

gpr_timespec GetImmediateDeadline() { return gpr_inf_past(GPR_CLOCK_MONOTONIC); }

gpr_timespec ToTimespec(Deadline time) {
  const std::chrono::nanoseconds wait = time - Clock::now();
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(wait.count(), GPR_TIMESPAN));
}

}  // namespace

void EventLoop::Timer::ScheduleNoLaterThan(Deadline time) {
  if (entry_ && (*entry_)->first <= time) return;
  Unset();
  if (spare_node_) {
    spare_node_.key() = time;
    entry_ = loop_.timers_.insert(std::move(spare_node_));
  } else {
    entry_ = loop_.timers_.emplace(time, this);
  }
}

void EventLoop::Timer::Unset() {
  if (entry_) spare_node_ = loop_.timers_.extract(*entry_);
  entry_.reset();
}

EventLoop::EventLoop() : EventLoop(std::make_unique<grpc::CompletionQueue>()) {}

EventLoop::EventLoop(std::unique_ptr<grpc::CompletionQueue> queue)
    : queue_(std::move(queue)),
      alarm_(std::make_unique<grpc::Alarm>()),
      thread_([this] { Run(); }) {}

EventLoop::~EventLoop() {
  Post([this] { stopping_ = true; });
  thread_.join();
}

void EventLoop::Post(std::function<void()> task) {
  const MutexLock lock(mutex_);
  if (posted_tasks_.empty()) alarm_->Set(queue_.get(), GetImmediateDeadline(), &on_posted_);
  posted_tasks_.push_back(std::move(task));
}

void EventLoop::Drain() {
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> drained = done->get_future();
  Post([this, done] {
    draining_ = true;
    for (ActiveHandle* handle : handles_) handle->OnDrain();
    done->set_value();
  });
  drained.wait();
}

void EventLoop::Run() {
  void* tag = nullptr;
  bool ok = false;
  int events_since_idle = 0;
  while (!stopping_ || !handles_.empty()) {
    gpr_timespec until = gpr_inf_future(GPR_CLOCK_MONOTONIC);
    if (!idle_events_.empty()) {
      until = GetImmediateDeadline();
    } else if (!timers_.empty()) {
      until = ToTimespec(timers_.begin()->first);
    }
    const bool got_event = queue_->AsyncNext(&tag, &ok, until) == grpc::CompletionQueue::GOT_EVENT;
    if (got_event) static_cast<const Event*>(tag)->Fire(ok);
    if (!idle_events_.empty() && (!got_event || ++events_since_idle == kMaxEventsBeforeIdle)) {
      events_since_idle = 0;
      RunIdle();
    }
    RunTimers();
  }
  queue_->Shutdown();
  // The remaining events are internal to gRPC.
  while (queue_->Next(&tag, &ok)) {
  }
}

void EventLoop::RunPosted(bool /*ok*/) {
  std::vector<std::function<void()>> tasks;
  {
    const MutexLock lock(mutex_);
    tasks.swap(posted_tasks_);
  }
  for (const std::function<void()>& task : tasks) task();
}

void EventLoop::RunIdle() {
  // By index, because firing one may add another.
  // NOLINTNEXTLINE(modernize-loop-convert)
  for (size_t i = 0; i < idle_events_.size(); ++i) idle_events_[i]->Fire(true);
  idle_events_.clear();
}

void EventLoop::RunTimers() {
  if (timers_.empty()) return;
  const Deadline now = Clock::now();
  while (!timers_.empty() && timers_.begin()->first <= now) {
    Timer& timer = *timers_.begin()->second;
    timer.Unset();
    timer.event_.Fire(true);
  }
}

}  // namespace fieldstone::rpc
