#pragma once

#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fieldstone/shard/v1/shard.pb.h"

namespace fieldstone {

// The result of GetShardStats on one replica of a shard.
struct ReplicaStats {
  std::string address;
  // An error if the server did not respond, or is not a replica of this shard.
  absl::StatusOr<shard::v1::GetShardStatsResponse> response;
  // Whether the shard's writes currently go through this replica.
  bool is_writer = false;
};

// Returns the response with the highest log position among the replicas that are not rebuilding.
// If there is none, returns UNAVAILABLE with each replica's error.
absl::StatusOr<shard::v1::GetShardStatsResponse> SelectMostAdvancedReplica(
    std::span<const ReplicaStats> replicas);

// Returns `state.error()` as UNAVAILABLE with its reason, or OK if it is empty.
absl::Status GetReplicaError(const shard::v1::ReplicaState& state);

// Returns the UNAVAILABLE error for a replica that is rebuilding, with `state.error()` if set.
absl::Status ReplicaRebuildingError(const shard::v1::ReplicaState& state);

}  // namespace fieldstone
