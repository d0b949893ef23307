#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/rpc/event_loop.h"
#include "common/rpc/server.h"

namespace grpc {
class ServerCompletionQueue;
class Service;
}  // namespace grpc

namespace fieldstone::rpc {

// An event loop of a server, and its completion queue as the type that gRPC needs to accept calls.
struct ServerLoop {
  EventLoop& loop;
  grpc::ServerCompletionQueue& queue;
};

// The services of a gRPC server. Synchronous methods run on gRPC's threads and may block.
// Asynchronous methods run on the server's event loops, which also do all network polling.
class Application {
 public:
  struct NamedService {
    std::string name;
    grpc::Service* service;
  };

  virtual ~Application() = default;

  virtual std::vector<NamedService> GetServices() = 0;

  // The largest message to accept, or -1 for any.
  virtual int GetMaxRequestBytes() const = 0;

  // The number of event loops, unless ServerOptions sets it. The default is half the cores: each
  // loop batches its own messages, so surplus loops only make batches smaller.
  virtual int GetEventLoopCount() const;

  // Starts accepting asynchronous calls. The loops last until the server has shut down.
  virtual void Accept(std::span<const ServerLoop> loops) = 0;

  // Whether health checks should report SERVING.
  virtual bool IsReady() const { return true; }

  // Unblocks the synchronous methods that are still running when the shutdown grace period ends.
  virtual void Interrupt() = 0;
};

// Starts a gRPC server for `application`, with the health and reflection services.
absl::StatusOr<std::unique_ptr<Server>> StartServer(std::unique_ptr<Application> application,
                                                    const ServerOptions& options);

}  // namespace fieldstone::rpc
