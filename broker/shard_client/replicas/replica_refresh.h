#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "broker/shard_client/replicas/replica_pool.h"
#include "fieldstone/shard/v1/shard.pb.h"

namespace fieldstone::broker {

// What WaitUntilSearchable() does if a replica's catalog is newer than its `target`.
enum class CatalogChangePolicy : uint8_t {
  kAbort,
  // Waits under the newer catalog. For a committed write, which ABORTED would make the caller
  // repeat.
  kContinue,
};

// Blocks until every search through any broker either sees all writes acknowledged before this call
// or is marked as lagging. At least one replica must confirm its refresh. One that does not confirm
// is waited for up to kMaxReplicaLag, since other brokers may still reach it; by then it has the
// writes or reports that it is lagging.
absl::Status WaitUntilSearchable(ReplicaPool& pool, const shard::v1::Target& target,
                                 CatalogChangePolicy policy);

}  // namespace fieldstone::broker
