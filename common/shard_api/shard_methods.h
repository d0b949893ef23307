#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/status_macros.h"
#include "fieldstone/shard/v1/shard.pb.h"

// The table of ShardService's unary methods. The typed client call, the gRPC client and server, the
// in-process shard and the routing to replicas are all derived from it. To add a method:
//
//  1. declare `rpc Name(NameRequest) returns (NameResponse)` in shard.proto;
//  2. add a line to FIELDSTONE_SHARD_METHODS;
//  3. define its HandleRequest() overload in shard/server/shard_handlers.cc.
#define FIELDSTONE_SHARD_METHODS(METHOD) \
  METHOD(Describe, kAllReplicas)         \
  METHOD(ExchangeMarks, kNotRouted)      \
  METHOD(StoreCatalog, kWriter)          \
  METHOD(Write, kWriter)                 \
  METHOD(DeleteWhere, kWriter)           \
  METHOD(Get, kAnyReplica)               \
  METHOD(ReadChanges, kWriter)           \
  METHOD(Check, kAllReplicas)            \
  METHOD(Compact, kAllReplicas)          \
  METHOD(GetShardStats, kAllReplicas)    \
  METHOD(CountTerms, kNotRouted)         \
  METHOD(AcquireLeadership, kNotRouted)

namespace fieldstone {

// Which replicas of a replicated shard receive a call. Default routing needs a `Target target`
// field in the request. A method that needs more, such as merging responses, has its own Route()
// overload in broker/shard_client/replicas/replica_set.cc.
enum class ReplicaRouting : uint8_t {
  // The writer, which is elected if necessary. The call is retried, so it must be idempotent.
  kWriter,
  // The healthiest replica, with failover to the others.
  kAnyReplica,
  // Every eligible replica, concurrently. The first replica's response is returned.
  kAllReplicas,
  // The method concerns one server, and is not called through a replica set.
  kNotRouted,
};

enum class ShardMethod : uint8_t {
#define FIELDSTONE_METHOD(Name, routing) k##Name,
  FIELDSTONE_SHARD_METHODS(FIELDSTONE_METHOD)
#undef FIELDSTONE_METHOD
};

// The table entry of the method that takes `Request`.
template <typename Request>
struct ShardMethodTraits;

#define FIELDSTONE_METHOD(Name, routing)                                \
  template <>                                                           \
  struct ShardMethodTraits<shard::v1::Name##Request> {                  \
    using Response = shard::v1::Name##Response;                         \
    static constexpr ShardMethod kMethod = ShardMethod::k##Name;        \
    static constexpr ReplicaRouting kRouting = ReplicaRouting::routing; \
  };
FIELDSTONE_SHARD_METHODS(FIELDSTONE_METHOD)
#undef FIELDSTONE_METHOD

template <typename Request>
using ShardResponse = typename ShardMethodTraits<Request>::Response;

// A unary call with its types erased, so that one virtual method can take all of them. It refers to
// the request and the response, which must outlive it.
class ShardCall {
 public:
  template <typename Request>
  ShardCall(const Request& request, ShardResponse<Request>& response)
      : method_(ShardMethodTraits<Request>::kMethod), request_(request), response_(response) {}

  ShardMethod method() const { return method_; }
  const google::protobuf::Message& request() const { return request_; }
  google::protobuf::Message& response() const { return response_; }

  // Calls `handler` with the request as its concrete type. `handler` returns a StatusOr of the
  // matching response, which is moved into response(). No message is copied.
  template <typename Handler>
  absl::Status Dispatch(const Handler& handler) const {
    switch (method_) {
#define FIELDSTONE_METHOD(Name, routing) \
  case ShardMethod::k##Name:             \
    return DispatchAs<shard::v1::Name##Request>(handler);
      FIELDSTONE_SHARD_METHODS(FIELDSTONE_METHOD)
#undef FIELDSTONE_METHOD
    }
    __builtin_unreachable();
  }

 private:
  template <typename Request, typename Handler>
  absl::Status DispatchAs(const Handler& handler) const {
    auto& response = static_cast<ShardResponse<Request>&>(response_);
    ASSIGN_OR_RETURN(response, handler(static_cast<const Request&>(request_)));
    return absl::OkStatus();
  }

  const ShardMethod method_;
  const google::protobuf::Message& request_;
  google::protobuf::Message& response_;
};

}  // namespace fieldstone
