#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "common/base/deadline.h"
#include "common/base/executor.h"
#include "common/base/mutex.h"

namespace grpc {
class Alarm;
class CompletionQueue;
}  // namespace grpc

namespace fieldstone::rpc {

// A callback bound to a member function. The tags of a loop's completion queue point to these.
class Event {
 public:
  template <auto kMethod, typename Owner>
  static Event To(Owner* owner) {
    return Event(owner, [](void* self, bool ok) { (static_cast<Owner*>(self)->*kMethod)(ok); });
  }

  // The method may destroy its owner, and this with it.
  void Fire(bool ok) const { call_(owner_, ok); }

 private:
  Event(void* owner, void (*call)(void*, bool)) : owner_(owner), call_(call) {}

  void* owner_;
  void (*call_)(void*, bool);
};

// A thread that polls one gRPC completion queue. Code that runs on it needs no locks and must not
// block. Only Post() and Drain() may be called from other threads.
class EventLoop final : public Executor {
 public:
  // Base class of objects with operations pending on the queue. The loop keeps running until all of
  // them are destroyed.
  class ActiveHandle {
   public:
    explicit ActiveHandle(EventLoop& loop) : loop_(loop) { loop_.handles_.insert(this); }
    ActiveHandle(const ActiveHandle&) = delete;
    ActiveHandle& operator=(const ActiveHandle&) = delete;
    virtual ~ActiveHandle() { loop_.handles_.erase(this); }

    // Asks a long-lived handle to finish its work and destroy itself, which it must not do before
    // this returns.
    virtual void OnDrain() {}

   protected:
    EventLoop& loop() const { return loop_; }

   private:
    EventLoop& loop_;
  };

  // Fires an event at a scheduled time, unless it is unset or destroyed first.
  class Timer {
   public:
    Timer(EventLoop& loop, Event event) : loop_(loop), event_(event) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { Unset(); }

    // Does nothing if it is already scheduled by `time`, so it is cheap to call for each request.
    void ScheduleNoLaterThan(Deadline time);
    void Unset();

   private:
    friend class EventLoop;

    EventLoop& loop_;
    Event event_;
    std::optional<std::multimap<Deadline, Timer*>::iterator> entry_;
    // The node of the previous entry, reused so that rescheduling does not allocate.
    std::multimap<Deadline, Timer*>::node_type spare_node_;
  };

  // Creates a completion queue of its own, which supports only outgoing calls.
  EventLoop();
  explicit EventLoop(std::unique_ptr<grpc::CompletionQueue> queue);
  // Runs the posted tasks, and waits until all handles are destroyed.
  ~EventLoop() override;

  grpc::CompletionQueue& queue() { return *queue_; }

  void Post(std::function<void()> task) override;

  // Fires `event`, which must stay alive until then, once the queue has no ready event or has
  // delivered 64. Deferring a write this way batches the output of a burst of events.
  void RunWhenIdle(const Event& event) { idle_events_.push_back(&event); }

  // Calls OnDrain() on each handle, and waits for that. Call it from another thread. Handles that
  // are created later should check draining().
  void Drain();
  bool draining() const { return draining_; }

 private:
  void Run();
  void RunPosted(bool ok);
  void RunIdle();
  void RunTimers();

  std::unique_ptr<grpc::CompletionQueue> queue_;
  absl::flat_hash_set<ActiveHandle*> handles_;
  std::multimap<Deadline, Timer*> timers_;
  std::vector<const Event*> idle_events_;
  bool draining_ = false;
  bool stopping_ = false;

  Mutex mutex_;
  // The alarm is set exactly when this is not empty.
  std::vector<std::function<void()>> posted_tasks_ ABSL_GUARDED_BY(mutex_);
  const std::unique_ptr<grpc::Alarm> alarm_ ABSL_PT_GUARDED_BY(mutex_);
  Event on_posted_ = Event::To<&EventLoop::RunPosted>(this);

  std::thread thread_;
};

}  // namespace fieldstone::rpc
