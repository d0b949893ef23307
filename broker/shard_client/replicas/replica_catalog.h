#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "broker/shard_client/replicas/replica_pool.h"
#include "common/base/deadline.h"
#include "fieldstone/shard/v1/shard.pb.h"

// Keeps the catalogs of a shard's replicas in sync, without depending on Kafka.
namespace fieldstone::broker {

// Calls Describe on each replica and returns the response with the newest catalog, after sending
// that catalog to the replicas that lack it.
absl::StatusOr<shard::v1::DescribeResponse> DescribeReplicas(ReplicaPool& pool, Deadline deadline);

// Sends a committed catalog to each eligible replica. Returns OK if any stored it.
absl::Status BroadcastCatalog(ReplicaPool& pool, const shard::v1::StoreCatalogRequest& request,
                              Deadline deadline);

// Returns whether the responsive replicas last reported different catalog revisions.
bool HaveDifferentCatalogs(const ReplicaPool& pool);

}  // namespace fieldstone::broker
