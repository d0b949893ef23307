#include "broker/catalog/status_report.h"

#include <chrono>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "common/base/status_macros.h"
#include "common/shard_api/replica_stats.h"

namespace fieldstone::broker {
namespace {

constexpr std::chrono::seconds kShardStatsTimeout{5};

// A shard's statistics and, if it is replicated, those of each replica.
struct ShardStatsResult {
  absl::StatusOr<shard::v1::GetShardStatsResponse> response;
  std::vector<ReplicaStats> replicas;
};

// The collections to report, by `CatalogEntry.id`.
using CollectionStatusMap = absl::flat_hash_map<uint64_t, v1::CollectionStatus*>;

ShardStatsResult FetchShardStats(const Cluster& cluster, const ClusterView& view, int number,
                                 Deadline deadline) {
  absl::Status error = view.shards[number].rpc_error;
  error.Update(view.shards[number].state_error);
  ShardStatsResult stats;
  ShardClient& client = cluster.shards.client(number);
  if (client.is_replicated()) {
    stats.replicas = client.GetReplicaStats(deadline);
    stats.response = SelectMostAdvancedReplica(stats.replicas);
  } else if (error.ok()) {
    stats.response = client.Call(shard::v1::GetShardStatsRequest(), deadline);
  }
  error.Update(cluster.shards.AnnotateWithShard(number, stats.response.status()));
  if (!error.ok()) stats.response = error;
  return stats;
}

std::vector<ShardStatsResult> FetchAllShardStats(const Cluster& cluster, const ClusterView& view) {
  // Spares are skipped, so that a hung spare delays nothing.
  const int member_count =
      view.catalog.revision() == 0 ? std::ssize(view.shards) : view.catalog.shard_uids_size();
  std::vector<ShardStatsResult> all_stats(member_count);
  const Deadline deadline = Clock::now() + kShardStatsTimeout;
  cluster.fan_out.ForEach(cluster.shards.first_numbers(member_count), [&](int shard) {
    all_stats[shard] = FetchShardStats(cluster, view, shard, deadline);
  });
  return all_stats;
}

v1::ReplicaStatus BuildReplicaStatus(const ReplicaStats& stats,
                                     const CollectionStatusMap& collections_by_id) {
  v1::ReplicaStatus replica;
  replica.set_address(stats.address);
  if (!stats.response.ok()) {
    replica.set_health(v1::REPLICA_HEALTH_UNREACHABLE);
    replica.set_error(std::string(stats.response.status().message()));
    return replica;
  }
  const shard::v1::GetShardStatsResponse& response = *stats.response;
  const shard::v1::ReplicaState& replica_state = response.replica_state();
  replica.set_health(replica_state.lagging() ? v1::REPLICA_HEALTH_LAGGING
                                             : v1::REPLICA_HEALTH_SERVING);
  if (replica_state.rebuilding()) replica.set_health(v1::REPLICA_HEALTH_REBUILDING);
  replica.set_error(replica_state.error().empty() ? response.write_error() : replica_state.error());
  replica.set_writer(stats.is_writer);
  uint64_t documents = 0;
  for (const shard::v1::CollectionSize& size : response.collections()) {
    if (collections_by_id.contains(size.collection_id())) documents += size.documents();
  }
  replica.set_documents(static_cast<double>(documents));
  replica.set_disk_bytes(static_cast<double>(response.disk_bytes()));
  replica.set_position(static_cast<double>(replica_state.position()));
  replica.set_lag_records(static_cast<double>(replica_state.log_end() - replica_state.position()));
  if (replica_state.has_lag_ms())
    replica.set_lag_seconds(static_cast<double>(replica_state.lag_ms()) / 1e3);
  return replica;
}

// A replicated shard takes writes while any replica could be its writer.
std::string GetWriteError(const v1::ShardStatus& shard) {
  std::string error;
  for (const v1::ReplicaStatus& replica : shard.replicas()) {
    if (replica.health() == v1::REPLICA_HEALTH_SERVING ||
        replica.health() == v1::REPLICA_HEALTH_LAGGING) {
      error = replica.error();
      if (error.empty()) break;
    }
  }
  return error;
}

}  // namespace

absl::StatusOr<v1::GetStatusResponse> GetStatus(Cluster& cluster,
                                                const v1::GetStatusRequest& request,
                                                const VisibilityFilter& visibility) {
  ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster.catalog.FetchView());
  const std::string& requested_name = request.collection();
  // An unreachable shard may have a collection that the others lack. Its error is reported below.
  const ClusterView::Collection* const requested = view->FindCollection(requested_name);
  if (!requested_name.empty() && requested == nullptr && view->CheckCatalogIsLatest().ok()) {
    return view->MakeNotFoundError(requested_name);
  }

  v1::GetStatusResponse response;
  response.set_documents(0);
  CollectionStatusMap collections_by_id;
  for (const shard::v1::CatalogEntry& entry : view->catalog.collections()) {
    if (!requested_name.empty() && (requested == nullptr || entry.id() != requested->entry.id()))
      continue;
    if (!IsVisible(entry.collection(), visibility)) continue;
    v1::CollectionStatus* collection = collections_by_id[entry.id()] = response.add_collections();
    collection->set_name(entry.collection().name());
    collection->set_documents(0);
  }

  const std::vector<ShardStatsResult> all_stats = FetchAllShardStats(cluster, *view);
  for (int number = 0; number < std::ssize(all_stats); ++number) {
    v1::ShardStatus& shard = *response.add_shards();
    shard.set_name(cluster.shards.name(number));
    const auto& [stats, replicas] = all_stats[number];
    for (const ReplicaStats& replica : replicas) {
      *shard.add_replicas() = BuildReplicaStatus(replica, collections_by_id);
    }
    if (!stats.ok()) {
      shard.set_error(std::string(stats.status().message()));
      continue;
    }
    shard.set_documents(0);
    shard.set_write_error(replicas.empty() ? stats->write_error() : GetWriteError(shard));
    shard.set_disk_bytes(static_cast<double>(stats->disk_bytes()));
    for (const shard::v1::CollectionSize& size : stats->collections()) {
      const auto found = collections_by_id.find(size.collection_id());
      if (found == collections_by_id.end()) continue;
      const auto documents = static_cast<double>(size.documents());
      found->second->set_documents(found->second->documents() + documents);
      shard.set_documents(shard.documents() + documents);
      shard.set_segments(shard.segments() + static_cast<int>(size.segments()));
      shard.set_stale_segments(shard.stale_segments() + static_cast<int>(size.stale_segments()));
    }
    response.set_documents(response.documents() + shard.documents());
  }
  for (int number = response.shards_size(); number < cluster.shards.listed_count(); ++number) {
    response.add_spares(cluster.shards.name(number));
  }
  return response;
}

}  // namespace fieldstone::broker
