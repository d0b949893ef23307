#include "common/shard_api/replica_stats.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/error_reason.h"

namespace fieldstone {

absl::StatusOr<shard::v1::GetShardStatsResponse> SelectMostAdvancedReplica(
    std::span<const ReplicaStats> replicas) {
  const shard::v1::GetShardStatsResponse* best = nullptr;
  std::vector<std::string> causes;
  absl::Status summary = absl::UnavailableError("");
  for (const auto& [address, response, is_writer] : replicas) {
    if (!response.ok() || response->replica_state().rebuilding()) {
      const absl::Status cause =
          response.ok() ? ReplicaRebuildingError(response->replica_state()) : response.status();
      causes.push_back(absl::StrCat("replica ", address, ": ", cause.message()));
      summary = WithReasonOf(summary, cause);
    } else if (best == nullptr ||
               response->replica_state().position() > best->replica_state().position()) {
      best = &*response;
    }
  }
  if (best == nullptr) return WithMessage(summary, absl::StrJoin(causes, "; "));
  return *best;
}

absl::Status GetReplicaError(const shard::v1::ReplicaState& state) {
  if (state.error().empty()) return absl::OkStatus();
  return DecodeError(absl::StatusCode::kUnavailable, state.error(), state.error_reason());
}

absl::Status ReplicaRebuildingError(const shard::v1::ReplicaState& state) {
  if (state.error().empty()) {
    return absl::UnavailableError("is rebuilding from its log: try again when it has caught up");
  }
  return WithPrefix(GetReplicaError(state), "is rebuilding, and cannot go on");
}

}  // namespace fieldstone
