#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "shard/resources.h"
#include "shard/shard_options.h"
#include "tools/embedded/data_directory.h"

namespace fieldstone {
class ShardClient;
}
namespace fieldstone::broker {
class Broker;
}
namespace fieldstone::shard {
class Shard;
}

namespace fieldstone::embedded {

// Where this process stores its shards, and the resources that it gives them.
struct StorageOptions {
  size_t memory_budget() const {
    return memory_bytes == 0 ? shard::Resources::kDefaultMemoryBytes : memory_bytes;
  }
  shard::ShardOptions shard_options() const { return {.merge = !no_merge, .preload = preload}; }

  std::string directory;
  size_t memory_bytes = 0;  // Zero means the default.
  bool no_merge = false;
  bool preload = true;
};

struct DeploymentOptions : StorageOptions {
  // As for DataDirectory::Open().
  int shard_count = 0;
  bool create_if_missing = true;
  // Scores every match, without pruning.
  bool exhaustive = false;
};

// A complete deployment in this process: the shards of a data directory, and a broker over them. It
// holds the directory's lock until it is destroyed. Thread-safe.
class Deployment {
 public:
  // Opens the shards in parallel, and cancels any re-indexing that a crash interrupted.
  static absl::StatusOr<std::unique_ptr<Deployment>> Open(const DeploymentOptions& options);
  ~Deployment();

  broker::Broker& broker() { return *broker_; }
  int shard_count() const ABSL_LOCKS_EXCLUDED(mutex_);
  // Stops background merges for good, so that they do not delay shutdown.
  void StopMerging() ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  Deployment(DataDirectory directory, const DeploymentOptions& options);

  // Returns a client for each shard.
  absl::StatusOr<std::vector<std::unique_ptr<ShardClient>>> OpenShards()
      ABSL_LOCKS_EXCLUDED(mutex_);
  void CancelInterruptedReindexing() ABSL_LOCKS_EXCLUDED(mutex_);
  std::unique_ptr<ShardClient> MakeShardClient(int shard) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Called by the broker when re-indexing needs another shard.
  absl::StatusOr<std::unique_ptr<ShardClient>> AddShard() ABSL_LOCKS_EXCLUDED(mutex_);

  const DeploymentOptions options_;
  mutable Mutex mutex_;
  DataDirectory directory_ ABSL_GUARDED_BY(mutex_);
  shard::Resources resources_;
  std::vector<std::unique_ptr<shard::Shard>> shards_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<broker::Broker> broker_;
};

}  // namespace fieldstone::embedded
