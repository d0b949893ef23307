#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "broker/shard_client/replicas/replica_pool.h"
#include "common/base/deadline.h"
#include "common/base/status_macros.h"
#include "common/shard_api/shard_client.h"
#include "fieldstone/shard/v1/shard.pb.h"

// Blocking calls to a shard's replicas that do not need the writer.
namespace fieldstone::broker {

// Makes one attempt at a call on one replica.
using ReplicaCall = std::function<absl::Status(Replica&, const CallOptions&)>;

// Runs `call` on the healthiest replica, and on the others in turn while it fails with a
// replica-specific error.
absl::Status RunOnAnyReplica(ReplicaPool& pool, const shard::v1::Target& target, Deadline deadline,
                             const ReplicaCall& call);

// The same for Dump, which does not fail over once `visit` has been called.
absl::Status DumpFromAnyReplica(ReplicaPool& pool, const shard::v1::DumpRequest& request,
                                const ShardClient::DumpVisitor& visit);

// Runs `call` concurrently with the index of each eligible one of `replicas`. Returns the indexes
// for which it succeeded. Ignores replicas that are unavailable or have an old catalog, unless it
// succeeded on none.
absl::StatusOr<std::vector<size_t>> RunOnAllReplicas(
    ReplicaPool& pool, const Replicas& replicas, const shard::v1::Target& target, Deadline deadline,
    const std::function<absl::Status(size_t, const CallOptions&)>& call);

template <typename Response>
using ReplicaResponses = std::vector<std::pair<std::shared_ptr<Replica>, Response>>;

// Sends `request` as RunOnAllReplicas() does. Returns at least one response.
template <typename Request>
absl::StatusOr<ReplicaResponses<ShardResponse<Request>>> CallAllReplicas(ReplicaPool& pool,
                                                                         const Request& request,
                                                                         Deadline deadline) {
  const ReplicaPool::List replicas = pool.list();
  std::vector<absl::StatusOr<ShardResponse<Request>>> results(replicas->size());
  const auto call = [&](size_t index, const CallOptions& options) {
    return (results[index] = (*replicas)[index]->Call(request, options)).status();
  };
  ASSIGN_OR_RETURN(const std::vector<size_t> succeeded,
                   RunOnAllReplicas(pool, *replicas, request.target(), deadline, call));
  ReplicaResponses<ShardResponse<Request>> responses;
  for (const size_t index : succeeded) {
    responses.emplace_back((*replicas)[index], *std::move(results[index]));
  }
  return responses;
}

// Combines the replicas' reports, prefixing each problem with its replica's address.
shard::v1::CheckResponse MergeCheckResponses(
    const ReplicaResponses<shard::v1::CheckResponse>& responses);

// Implements ShardClient::GetReplicaStats().
std::vector<ReplicaStats> CollectReplicaStats(ReplicaPool& pool, Deadline deadline);

}  // namespace fieldstone::broker
