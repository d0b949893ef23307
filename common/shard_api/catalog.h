#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "common/query/search_plan.h"
#include "fieldstone/shard/v1/catalog.pb.h"

// Functions on the cluster catalog that shards and brokers share.
namespace fieldstone {

// Returns every collection that shards store data for, including the successors of those that are
// being re-indexed.
std::vector<const shard::v1::CatalogEntry*> ListStoredEntries(const shard::v1::Catalog& catalog);

// Returns an id that is the same for a collection and all its successors.
uint64_t GetOriginId(const shard::v1::CatalogEntry& entry);

// Returns the error for a shard whose catalog is a fork of the cluster's, not an earlier revision.
absl::Status DivergedCatalogError(uint64_t shard_revision, uint64_t cluster_revision);

// Returns whether one catalog's `shard_uids` is a prefix of the other's.
bool IsSameCluster(const shard::v1::Catalog& a, const shard::v1::Catalog& b);

// Returns INVALID_ARGUMENT if the schema, a profile or the synonyms of `collection` are invalid.
absl::StatusOr<SearchSettings> ParseSearchSettings(const v1::Collection& collection);

}  // namespace fieldstone
