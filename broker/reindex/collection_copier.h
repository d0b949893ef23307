#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "broker/catalog/cluster.h"
#include "broker/reindex/retrier.h"

namespace fieldstone::broker {

// Copies a collection's documents, and then its changes, to its successor, by reading each source
// shard's change feed. `cluster` and `retrier` must outlive it. Not thread-safe.
class CollectionCopier {
 public:
  CollectionCopier(Cluster& cluster, Retrier& retrier, uint64_t source_id, int source_shard_count,
                   uint64_t successor_id)
      : cluster_(cluster),
        retrier_(retrier),
        source_id_(source_id),
        successor_id_(successor_id),
        cursors_(source_shard_count) {}

  // Copies from all shards in parallel until about `deadline`, and returns whether each reached the
  // end of its changes. It retries through a shard restart. Returns NOT_FOUND if either collection
  // no longer exists. Reads a shard only at catalog revision `min_revision` or later.
  absl::StatusOr<bool> CopyChanges(Deadline deadline, uint64_t min_revision = 0);

  uint64_t copied_count() const { return copied_count_; }

 private:
  // Returns whether the shard has no more changes.
  absl::StatusOr<bool> CopyPage(int shard, uint64_t min_revision);
  absl::Status WritePage(shard::v1::ReadChangesResponse& page);
  absl::Status RunWithRetries(uint64_t collection_id,
                              const CatalogClient::CollectionOperation& operation);

  Cluster& cluster_;
  Retrier& retrier_;
  const uint64_t source_id_;
  const uint64_t successor_id_;
  std::vector<shard::v1::ChangeCursor> cursors_;
  std::atomic<uint64_t> copied_count_ = 0;
};

}  // namespace fieldstone::broker
