#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace grpc {
class Channel;
}

namespace fieldstone::auth {
class KeyRing;
}

namespace fieldstone::rpc {

class Interceptor;
class Server;
class TlsContext;

// Request metadata, by lower-case name.
using Headers = std::map<std::string, std::string, std::less<>>;

// Serves a serialized request on the calling thread, and returns the serialized response.
using DirectCall = std::function<absl::StatusOr<std::string>(const std::string&, const Headers&)>;

struct ServerOptions {
  // Whether the host may be other than loopback: callers are authenticated over TLS, or the
  // operator has accepted that they are not.
  bool MayListenRemotely() const;

  // HOST:PORT, with an IPv6 host in brackets. Port 0 takes any free one.
  std::string listen;
  // Whether the host may be other than loopback without TLS and authentication.
  bool allow_remote_access = false;
  // The threads that poll the network and run cheap searches. Zero chooses by the number of cores.
  int event_loops = 0;
  // How long Shutdown() lets calls in progress run before it cancels them.
  std::chrono::milliseconds shutdown_grace{2000};
  // When a client is asked to reconnect, and so to choose a server again. Zero means never.
  std::chrono::milliseconds max_connection_age{0};
  // Applied to every call except health checks. See common/rpc/interceptor.h.
  std::vector<std::shared_ptr<Interceptor>> interceptors;
  // Null for plaintext.
  std::shared_ptr<const TlsContext> tls;
  // The API keys that one of `interceptors` requires, if any.
  std::shared_ptr<const auth::KeyRing> keys;
  // If set, starts another server that reports this one's health, and lasts as long.
  std::function<absl::StatusOr<std::unique_ptr<Server>>(std::function<bool()> is_serving)>
      start_health_server;
};

// A running gRPC server, with health checking and reflection.
class Server {
 public:
  // Shuts down, if that has not been done.
  virtual ~Server() = default;

  // The port that was bound, and the same as HOST:PORT.
  virtual int port() const = 0;
  virtual std::string address() const = 0;

  // Returns an in-process channel to a gRPC server. Its calls pass through the interceptors, and
  // must end before Shutdown().
  virtual std::shared_ptr<grpc::Channel> InProcessChannel() { return nullptr; }

  // Returns, by path, the methods that can be called without gRPC, which saves two thread switches.
  // They block only on the disk, so they need no deadline or cancellation.
  virtual std::map<std::string, DirectCall> GetDirectCalls() { return {}; }

  // Refuses new calls, and returns once those in progress have finished or been cancelled.
  virtual void Shutdown() = 0;
};

}  // namespace fieldstone::rpc
