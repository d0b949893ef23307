#pragma once

#include <functional>

#include "absl/status/status.h"
#include "broker/catalog/cluster.h"
#include "fieldstone/v1/collection.pb.h"

namespace fieldstone::broker {

using ReindexProgressCallback = std::function<absl::Status(const v1::ReindexCollectionResponse&)>;

// Implements CollectionService.ReindexCollection as a blocking call. An error from `report` cancels
// it.
//
// A catalog update gives the collection a successor, and its shards begin to log their deletions.
// The successor follows each shard's changes until it has caught up. Then one revision freezes
// writes to the collection, the last changes are copied, and the next revision replaces the
// collection with its successor.
absl::Status ReindexCollection(Cluster& cluster, const v1::ReindexCollectionRequest& request,
                               const ReindexProgressCallback& report);

}  // namespace fieldstone::broker
