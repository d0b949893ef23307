#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/rpc/server.h"

namespace grpc {
class Channel;
}

namespace fieldstone::http {

// A generic gRPC call with serialized messages, on an in-process channel. Not thread-safe.
class Call {
 public:
  struct Options {
    // Such as "/fieldstone.v1.SearchService/Search".
    std::string rpc;
    // At least one. They are sent while Next() waits.
    std::vector<std::string> requests;
    // Values must be printable ASCII.
    rpc::Headers metadata;
    std::optional<std::chrono::nanoseconds> timeout;
    // Polled every 100 ms while waiting. Returning true ends the call with UNAVAILABLE.
    std::function<bool()> is_cancelled;
  };

  // Runs a unary call, with fewer thread switches than Start().
  static absl::StatusOr<std::string> RunUnary(const std::shared_ptr<grpc::Channel>& channel,
                                              Options options);

  static std::unique_ptr<Call> Start(const std::shared_ptr<grpc::Channel>& channel,
                                     Options options);

  // Cancels the call if it has not ended.
  virtual ~Call() = default;

  // Waits for the next response. Returns nothing, or the call's error, at its end and ever after.
  virtual absl::StatusOr<std::optional<std::string>> Next() = 0;
};

}  // namespace fieldstone::http
