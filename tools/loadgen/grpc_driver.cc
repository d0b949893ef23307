#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "common/base/mutex.h"
#include "common/base/thread_pool.h"
#include "common/rpc/channel.h"
#include "common/rpc/status.h"
#include "fieldstone/v1/search.grpc.pb.h"
#include "tools/loadgen/load_driver.h"

namespace fieldstone::loadgen {
namespace {

using Timeout = std::optional<std::chrono::milliseconds>;

// One polling thread can saturate about this many server cores.
constexpr int kCoresPerQueue = 4;

// A channel and its one outstanding call. The object's address is the completion queue tag.
class Connection {
 public:
  Connection(const std::shared_ptr<grpc::Channel>& channel, Timeout timeout)
      : stub_(channel), timeout_(timeout) {}

  void set_queue(grpc::CompletionQueue& queue) { queue_ = &queue; }

  void Start(const Schedule::ScheduledRequest& scheduled) {
    scheduled_ = scheduled;
    context_.emplace();
    if (timeout_) context_->set_deadline(std::chrono::system_clock::now() + *timeout_);
    // The response reader is allocated in the call's arena, so it lives as long as the context.
    stub_.AsyncSearch(&*context_, *scheduled.request, queue_)->Finish(&response_, &status_, this);
  }

  void End(TimePoint now, LatencyRecorder& recorder) {
    recorder.Record(rpc::FromGrpc(status_), *scheduled_.request, response_,
                    now - scheduled_.due_time);
    context_.reset();
  }

 private:
  v1::SearchService::Stub stub_;
  Timeout timeout_;
  grpc::CompletionQueue* queue_ = nullptr;
  std::optional<grpc::ClientContext> context_;
  v1::SearchResponse response_;
  grpc::Status status_;
  Schedule::ScheduledRequest scheduled_{};
};

// The connections that have no call. Thread-safe.
class IdleConnectionPool {
 public:
  void Release(Connection& connection) {
    const MutexLock lock(mutex_);
    idle_.push_back(&connection);
    added_.NotifyOne();
  }

  Connection& Acquire() {
    const MutexLock lock(mutex_);
    added_.Wait(mutex_, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !idle_.empty(); });
    Connection& connection = *idle_.front();
    idle_.pop_front();
    return connection;
  }

 private:
  Mutex mutex_;
  ConditionVariable added_;
  std::deque<Connection*> idle_ ABSL_GUARDED_BY(mutex_);
};

class GrpcDriver final : public LoadDriver {
 public:
  GrpcDriver(const std::string& address, const rpc::Credentials& credentials, int connection_count,
             Timeout timeout) {
    const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(5);
    for (int i = 0; i < connection_count; ++i) {
      const std::shared_ptr<grpc::Channel> channel = rpc::MakeChannel(address, credentials);
      channel->WaitForConnected(deadline);  // On failure, the calls report the error.
      connections_.emplace_back(channel, timeout);
    }
  }

  // In a closed loop, the thread that receives a response starts the connection's next call. At a
  // fixed rate this thread starts them all, since completion queue timers have millisecond
  // resolution.
  std::vector<LatencyRecorder> Run(Schedule& schedule) override {
    const size_t threads =
        std::clamp<size_t>(GetAvailableCores() / kCoresPerQueue, 1, connections_.size());
    std::vector<grpc::CompletionQueue> queues(threads);
    std::vector<LatencyRecorder> recorders(threads);
    IdleConnectionPool idle;
    std::vector<std::thread> pollers(threads);
    for (size_t i = 0; i < threads; ++i) {
      pollers[i] = std::thread([&, i] { Poll(queues[i], schedule, idle, recorders[i]); });
    }
    for (size_t i = 0; i < connections_.size(); ++i) {
      connections_[i].set_queue(queues[i % threads]);
      StartNextOrIdle(connections_[i], std::chrono::steady_clock::now(), schedule, idle);
    }
    if (schedule.has_fixed_rate()) {
      while (const auto scheduled = schedule.Next(std::chrono::steady_clock::now())) {
        idle.Acquire().Start(*scheduled);
      }
    }
    for (size_t ended = 0; ended < connections_.size(); ++ended) idle.Acquire();
    for (grpc::CompletionQueue& queue : queues) queue.Shutdown();
    for (std::thread& poller : pollers) poller.join();
    return recorders;
  }

 private:
  static void Poll(grpc::CompletionQueue& queue, Schedule& schedule, IdleConnectionPool& idle,
                   LatencyRecorder& recorder) {
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) {
      Connection& connection = *static_cast<Connection*>(tag);
      const TimePoint now = std::chrono::steady_clock::now();
      connection.End(now, recorder);
      StartNextOrIdle(connection, now, schedule, idle);
    }
  }

  static void StartNextOrIdle(Connection& connection, TimePoint now, Schedule& schedule,
                              IdleConnectionPool& idle) {
    if (const auto scheduled = schedule.has_fixed_rate() ? std::nullopt : schedule.Next(now)) {
      connection.Start(*scheduled);
    } else {
      idle.Release(connection);
    }
  }

  std::deque<Connection> connections_;
};

}  // namespace

std::unique_ptr<LoadDriver> MakeGrpcDriver(const std::string& address,
                                           const rpc::Credentials& credentials,
                                           int connection_count, Timeout timeout) {
  return std::make_unique<GrpcDriver>(address, credentials, connection_count, timeout);
}

}  // namespace fieldstone::loadgen
