#pragma once

#include <functional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/shard_api/shard_methods.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "shard/server/shard_host.h"

// The handlers of ShardService's blocking methods, which the gRPC server and the in-process client
// share. Thread-safe.
namespace fieldstone::shard {

struct HandlerContext {
  ShardHost& host;
  // Returns whether the caller has cancelled the call.
  std::function<bool()> is_cancelled = [] { return false; };
};

// One overload for each line of the table in common/shard_api/shard_methods.h.
#define FIELDSTONE_METHOD(Name, routing)                                             \
  absl::StatusOr<v1::Name##Response> HandleRequest(const v1::Name##Request& request, \
                                                   const HandlerContext& context);
FIELDSTONE_SHARD_METHODS(FIELDSTONE_METHOD)
#undef FIELDSTONE_METHOD

// Calls `send` with each message of the stream, and stops at the first error that it returns.
absl::Status HandleDump(const v1::DumpRequest& request, ShardHost& host,
                        const std::function<absl::Status(v1::DumpResponse&)>& send);

}  // namespace fieldstone::shard
