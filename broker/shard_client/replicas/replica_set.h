#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/shard_api/shard_client.h"

namespace fieldstone::broker {

// Returns a client that presents the replicas of one shard as a single shard, which is available
// while any eligible replica is. A server is eligible if it is a replica of shard `shard_number`
// and is not rebuilding. Each of `addresses` is HOST:PORT, and need not be up yet.
//
// Calls are routed by their ReplicaRouting in common/shard_api/shard_methods.h.
std::unique_ptr<ShardClient> MakeReplicaSet(int shard_number,
                                            const std::vector<std::string>& addresses);

}  // namespace fieldstone::broker
