#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "common/api/retry.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/embedded/deployment.h"

namespace fieldstone::cli {

// The default of --listen and of --server.
inline constexpr char kDefaultAddress[] = "127.0.0.1:7700";

// How a client command uses a data directory, which determines how it is opened.
enum class AccessMode : uint8_t {
  kRead,
  kWrite,
  kCreate,     // Writes, and creates the directory if it is missing.
  kReindex,    // Writes, and declares its own --shards.
  kBenchmark,  // Reads, after preloading the index.
};

// The flags that select where a client command runs: on a server (--server), or on an embedded
// deployment in this process (--data).
class ConnectionFlags {
 public:
  void DeclareFlags(Command& command, AccessMode access);
  // Adds --collection, for the commands that take it.
  void DeclareCollection(Command& command);

  // Returns a usage error if the flags conflict. Connect() calls this first.
  absl::Status CheckUsage() const;
  // Returns a gRPC client, or the broker of an embedded deployment that closes with the last
  // reference.
  absl::StatusOr<std::shared_ptr<Client>> Connect() const;

  // Replaces the mode that was passed to DeclareFlags().
  void set_access(AccessMode access) { access_ = access; }
  bool is_embedded() const { return !deployment_options_.directory.empty(); }
  embedded::DeploymentOptions& deployment_options() { return deployment_options_; }
  std::string server() const { return server_.empty() ? kDefaultAddress : server_; }
  const std::string& collection() const { return collection_; }

 private:
  AccessMode access_ = AccessMode::kRead;
  std::string server_;
  embedded::DeploymentOptions deployment_options_;
  std::string collection_ = "default";
};

// Returns the retry policy of commands that write. It passes `report` a line when an outage begins.
RetryPolicy MakeWriteRetryPolicy(std::function<void(std::string_view)> report = PrintToStderr);

}  // namespace fieldstone::cli
