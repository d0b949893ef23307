#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "broker/http/message.h"
#include "common/rpc/server.h"

namespace fieldstone::http {

// Handles the requests of an HTTP server. Each connection has a thread, so these may block, and
// must be thread-safe.
class Handler {
 public:
  virtual ~Handler() = default;

  // Called before the body is read. If it returns a response, the body is discarded.
  virtual std::optional<Response> HandleHeaders(const Request& request) = 0;
  virtual Response HandleRequest(Request request) = 0;
};

struct ServerOptions {
  // HOST:PORT, as for a gRPC server.
  std::string listen;
  // The command-line flag that set `listen`, for error messages.
  const char* flag = "--http";
  // Whether the host may be other than loopback.
  bool allow_remote_access = false;
  std::chrono::milliseconds shutdown_grace = rpc::ServerOptions().shutdown_grace;
  // A connection on which the caller neither sends nor reads for this long is closed, as is
  // one that takes this long over a request's head, or falls this far behind 1,000 bytes a second.
  std::chrono::seconds idle_timeout{60};
  // Null for plaintext. No client certificate is requested.
  std::shared_ptr<const rpc::TlsContext> tls;
};

// Returns an error if a server with `options` could not listen now.
absl::Status CheckCanListen(const ServerOptions& options);

// Serves HTTP/1.1, with bodies of up to kMaxRequestBytes. Shutdown() also destroys the handler.
absl::StatusOr<std::unique_ptr<rpc::Server>> StartServer(std::unique_ptr<Handler> handler,
                                                         const ServerOptions& options);

}  // namespace fieldstone::http
