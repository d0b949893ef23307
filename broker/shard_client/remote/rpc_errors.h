#pragma once

#include <string>

#include "absl/status/status.h"

namespace grpc {
class Status;
}

// Translates the failures of RPCs to shards into errors for the broker's clients.
namespace fieldstone::broker {

// Returns the UNAVAILABLE error for a shard that gRPC could not reach or lost its connection to.
absl::Status NoResponseError(const std::string& cause);

// Returns only the cause if `status` is a NoResponseError(), and otherwise `status`. Use it for a
// server that is known to be up, and so sent the cause itself.
absl::Status UnwrapNoResponseError(const absl::Status& status);

// Converts the final status of an RPC to a shard. Keeps its reason.
absl::Status TranslateRpcStatus(const grpc::Status& status);

}  // namespace fieldstone::broker
