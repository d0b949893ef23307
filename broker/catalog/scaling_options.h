#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/shard_api/shard_client.h"

namespace fieldstone::broker {

// The shard list of a cluster file, which may change while a broker runs. Thread-safe.
class DynamicShardList {
 public:
  virtual const std::string& path() const = 0;
  virtual bool is_replicated() const = 0;
  virtual int size() const = 0;

  // If size() is below `shard_count`, rereads the file and adds the shards appended to it.
  virtual void LoadNewShards(int shard_count) = 0;
  // As LoadNewShards(), and then extends the ShardRegistry to `shard_count` clients in any case.
  // The client of an unlisted shard behaves as if the shard were down.
  virtual void EnsureClients(int shard_count) = 0;

 protected:
  ~DynamicShardList() = default;
};

// Where a broker gets more shards when a collection is re-indexed onto more than the cluster has.
struct ScalingOptions {
  // How many shards at the end of the broker's list are spares.
  int spare_count = 0;
  // If set, creates a shard to append to the list.
  std::function<absl::StatusOr<std::unique_ptr<ShardClient>>()> make_shard;
  // If set, the broker's list follows this one, whose shards outside the catalog are spares. It
  // must outlive the broker.
  DynamicShardList* shard_list = nullptr;
};

}  // namespace fieldstone::broker
