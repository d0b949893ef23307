#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "broker/catalog/scaling_options.h"
#include "broker/server/broker.h"
#include "common/base/mutex.h"
#include "common/config/cluster_file.h"

namespace fieldstone::broker {

// A Broker whose shards are listed in a cluster file, and follow changes to it. Thread-safe, except
// as noted. ClusterFileReloader calls Reload() periodically.
class ClusterFileBroker final : private DynamicShardList {
 public:
  // Fails if the file at `path` is unreadable or invalid. Contacts no shard.
  static absl::StatusOr<std::unique_ptr<ClusterFileBroker>> Open(const std::string& path);

  Broker& broker() { return *broker_; }
  // The number of shards in the last applied file.
  int size() const override;

  // Applies the file if it has changed, and logs that. If it is invalid, or would remove a working
  // shard from the cluster, changes nothing and returns the error. The error is logged once for
  // each content of the file, or always if `verbose`. Calls must not overlap.
  absl::Status Reload(bool verbose = false);

 private:
  using Addresses = std::vector<std::string>;
  using ShardAddresses = std::vector<Addresses>;

  ClusterFileBroker(std::string path, const cluster::ClusterFile& file);

  const std::string& path() const override { return path_; }
  bool is_replicated() const override { return replicated_; }
  void LoadNewShards(int shard_count) override;
  void EnsureClients(int shard_count) override;

  // Reads the file's shards. Fails if the file is invalid, or its kafka section was added or
  // removed.
  absl::StatusOr<ShardAddresses> ReadShards() const;
  ShardAddresses GetAppliedShards() const;
  absl::Status CheckChange(const ShardAddresses& before, const ShardAddresses& after);
  // Returns a client for shard `number` that has no address yet.
  std::unique_ptr<ShardClient> MakeClient(int number) const;
  void AddClients(int shard_count) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ApplyShardList(const ShardAddresses& shards) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string path_;
  const bool replicated_;
  // The file content that Reload() last rejected.
  std::optional<absl::StatusOr<ShardAddresses>> rejected_shards_;

  // Never held during a call to a shard, since catalog fetches acquire it.
  mutable Mutex mutex_;
  ShardAddresses applied_shards_ ABSL_GUARDED_BY(mutex_);

  // Declared last, because its threads use the members above.
  std::optional<Broker> broker_;
};

}  // namespace fieldstone::broker
