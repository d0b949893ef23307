#pragma once

#include <algorithm>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "broker/catalog/shard_registry.h"
#include "common/base/call_deadline.h"

namespace fieldstone::broker {

// Makes the unary shard RPCs of one API call, under that call's deadline. Writes and gets, which
// can block on a shard in large numbers, also pass the shard's ShardCallLimiter.
//
// Construct it on the thread that serves the API call, since it captures that thread's deadline. It
// may then be used on any thread, such as those of a FanOut.
class ShardCaller {
 public:
  // `shards` must outlive this.
  explicit ShardCaller(const ShardRegistry& shards) : shards_(shards) {}

  // Sends `request` to shard `number`, and returns a StatusOr of its response. The RPC ends at the
  // API call's deadline, or at `max_deadline` if that is earlier. A limited request fails with
  // OVERLOADED, unsent, if the shard is at its limit. Errors are not annotated with the shard.
  template <typename Request>
  auto Call(int number, const Request& request, Deadline max_deadline = kNoDeadline) const {
    const auto send = [&] {
      return shards_.client(number).Call(request, std::min(deadline_, max_deadline));
    };
    if constexpr (kIsLimited<Request>) {
      decltype(send()) response;
      const absl::Status status = RunLimited(number, [&] { return (response = send()).status(); });
      if (!status.ok()) response = status;
      return response;
    } else {
      return send();
    }
  }

 private:
  template <typename Request>
  static constexpr bool kIsLimited = std::is_same_v<Request, shard::v1::WriteRequest> ||
                                     std::is_same_v<Request, shard::v1::DeleteWhereRequest> ||
                                     std::is_same_v<Request, shard::v1::GetRequest>;

  // Runs `send` in a slot of the shard's limiter. UNAVAILABLE after `deadline_` becomes
  // DEADLINE_EXCEEDED.
  absl::Status RunLimited(int number, absl::FunctionRef<absl::Status()> send) const;

  const ShardRegistry& shards_;
  const Deadline deadline_ = GetCallDeadline();
};

}  // namespace fieldstone::broker
