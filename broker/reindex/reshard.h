#pragma once

#include "absl/status/status.h"
#include "broker/catalog/cluster.h"
#include "broker/reindex/reindex.h"

namespace fieldstone::broker {

// The `ReindexCollectionRequest.name` that requests resharding. It is not a valid collection name.
inline constexpr char kWholeDeployment[] = "*";

// Resizes the deployment to `request.shard_count` shards, by re-indexing in turn each collection
// that has a different count. Spares join the catalog first, and emptied shards leave it last. It
// stores no state of its own, so a later call resumes with the remaining collections.
//
// `report` gets the document counts of all those collections, and each collection when it is
// finished. With `request.cancel`, it only removes the successors that resharding created.
absl::Status Reshard(Cluster& cluster, const v1::ReindexCollectionRequest& request,
                     const ReindexProgressCallback& report);

}  // namespace fieldstone::broker
