#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/rpc/server.h"
#include "tools/cli/command.h"

// The listen flags, startup and shutdown that `serve`, `shard` and `broker` share.
namespace fieldstone::cli {

// Declares --listen, whose default is `options.listen`, and --allow-unauthenticated-remote-access.
void DeclareListenFlags(Command& command, rpc::ServerOptions& options);

// Blocks the stop signals and checks that the listen address can be bound, so that a wrong one
// fails before a long recovery. Call it before starting a thread or creating a directory.
absl::Status PrepareToServe(const rpc::ServerOptions& options);

// Logs the address of `server` under the name `role`, waits for a stop signal, and shuts it down.
// `before_shutdown` should cancel whatever could block the calls in progress.
void ServeUntilSignalled(
    rpc::Server& server, const std::string& role,
    const std::function<void()>& before_shutdown = [] {});

// --http and --http-host, and the HTTP server that they configure: the console and the JSON API.
class HttpFlags {
 public:
  // `server_options` are those of the gRPC server, and must outlive this object.
  explicit HttpFlags(const rpc::ServerOptions& server_options) : server_options_(server_options) {}

  void DeclareFlags(Command& command);

  // As the free functions above, for both the gRPC and the HTTP server.
  absl::Status PrepareToServe() const;
  absl::Status ServeUntilSignalled(
      rpc::Server& server, const std::string& role,
      const std::function<void()>& before_shutdown = [] {}) const;

 private:
  // Returns null if --http is off.
  absl::StatusOr<std::unique_ptr<rpc::Server>> Start(rpc::Server& server) const;

  const rpc::ServerOptions& server_options_;
  std::string address_;
  std::vector<std::string> hosts_;
};

}  // namespace fieldstone::cli
