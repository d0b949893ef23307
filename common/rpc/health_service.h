#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "common/rpc/application.h"
#include "common/rpc/runtime.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace fieldstone::rpc {

// grpc.health.v1. gRPC's own implementation uses the callback API, which starts threads that
// compete with the event loops for the process's one poller. Watch streams live on an event loop,
// so an idle one holds no thread.
class HealthService final
    : public grpc::health::v1::Health::WithAsyncMethod_Watch<grpc::health::v1::Health::Service> {
 public:
  // Reports the server as a whole, and each of `services`, as serving while `is_ready`, which must
  // not block.
  HealthService(std::vector<std::string> services, std::function<bool()> is_ready);

  // Starts accepting Watch streams on `loop`. Draining the loop ends them.
  void AcceptWatches(const ServerLoop& loop);

  // Reports every service as not serving from now on.
  void StopServing() { serving_ = false; }

  bool IsServing() const { return serving_ && !IsLameDuck() && is_ready_(); }

  grpc::Status Check(grpc::ServerContext* context,
                     const grpc::health::v1::HealthCheckRequest* request,
                     grpc::health::v1::HealthCheckResponse* response) override;

 private:
  class WatchCall;

  grpc::health::v1::HealthCheckResponse::ServingStatus GetStatus(const std::string& service) const;

  const std::vector<std::string> services_;
  const std::function<bool()> is_ready_;
  std::atomic<bool> serving_ = true;
  // Used only on the event loop.
  int watch_count_ = 0;
};

}  // namespace fieldstone::rpc
