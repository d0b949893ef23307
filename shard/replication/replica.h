#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "common/config/cluster_file.h"
#include "shard/replica_store.h"
#include "shard/replication/catalog_follower.h"
#include "shard/replication/log_end_prober.h"
#include "shard/replication/log_follower.h"
#include "shard/replication/log_writer.h"
#include "shard/replication/topics.h"
#include "shard/server/shard_host.h"

namespace fieldstone::replication {

// One copy of a shard, kept up to date from Kafka. `ReplicaState` in shard.proto gives its rules.
class Replica final : public shard::ShardHost {
 public:
  // Does not wait for Kafka: a replica that has data serves it meanwhile. Fails as Shard::Open()
  // does, and with INVALID_ARGUMENT for a bad client property.
  static absl::StatusOr<std::unique_ptr<Replica>> Open(const std::filesystem::path& directory,
                                                       shard::Resources& resources,
                                                       const shard::ShardOptions& options,
                                                       const cluster::KafkaSettings& kafka,
                                                       int shard_number);
  // No call may be in progress.
  ~Replica() override;

  // Whether the replica must be closed, erased and reopened. RunReplica() does that.
  bool must_rebuild() const { return log_follower_.must_rebuild(); }

  shard::ServingState serving_state() const override;
  bool IsReady() const override;
  absl::Status CatchUp() override;
  shard::v1::DescribeResponse Describe() const override;
  shard::v1::GetShardStatsResponse GetShardStats() const override;
  absl::StatusOr<shard::v1::AcquireLeadershipResponse> AcquireLeadership() override;
  absl::Status StoreCatalog(const shard::v1::StoreCatalogRequest& request) override;
  absl::StatusOr<shard::v1::WriteResponse> Write(const shard::v1::WriteRequest& request) override;
  absl::StatusOr<shard::v1::DeleteWhereResponse> DeleteWhere(
      const shard::v1::DeleteWhereRequest& request) override;
  absl::StatusOr<shard::v1::ReadChangesResponse> ReadChanges(
      const shard::v1::ReadChangesRequest& request) override;
  void Interrupt() override;

 private:
  Replica(std::unique_ptr<shard::Shard> shard, shard::Resources& resources, Topics topics,
          int shard_number, storage::v1::LogPosition position);

  void StartThreads();
  // Periodically probes the log's end and refreshes the shard, to advance `fresh_as_of_`.
  void RunFreshnessMonitor(const std::stop_token& stop);
  // Returns OK if the replica holds the whole shard, follows its log, and its last probe succeeded.
  absl::Status CheckFollowing() const;
  // Returns ABORTED if the shard has left the cluster, and so holds an outdated catalog.
  absl::Status CheckIsMember() const;
  absl::Status PrepareForSwitch(uint64_t revision);
  shard::v1::ReplicaState GetReplicaState() const;

  const std::unique_ptr<shard::Shard> shard_;
  const shard::ReplicaStore store_{*shard_};
  shard::Resources& resources_;
  const Topics topics_;
  const int shard_number_;
  std::stop_source stop_;
  CatalogFollower catalog_follower_;
  LogEndProber prober_;
  LogFollower log_follower_;
  LogWriter writer_;
  // Searches see every write that was acknowledged before this.
  std::atomic<Deadline> fresh_as_of_ = Deadline::min();
  // The newest catalog revision under which a broker has made the replica catch up and refresh.
  std::atomic<uint64_t> refreshed_revision_ = 0;
  // Declared last, so that they are joined before the members that they use are destroyed.
  std::vector<std::jthread> threads_;
};

}  // namespace fieldstone::replication
