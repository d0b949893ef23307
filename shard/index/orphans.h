#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fieldstone/shard/v1/catalog.pb.h"
#include "shard/index/collection.h"

// Handling of a stored collection that the `next` catalog omits. The shard may have missed any
// number of revisions since its `current` one, because it was down or was restored from a backup.
namespace fieldstone::shard {

// FAILED_PRECONDITION if `next` gives the id of a stored collection to another one.
absl::Status CheckCollectionIds(const v1::Catalog& current, const v1::OrphanedCollections& orphans,
                                const v1::Catalog& next);

// Whether `next` permits a shard that holds `current_revision` to erase `omitted`.
bool HasTombstone(const v1::Catalog& next, const v1::CatalogEntry& omitted,
                  uint64_t current_revision);

// The collection that re-indexing has made of `omitted`, if it routes ids the same way; or null.
const v1::CatalogEntry* FindReplacement(const v1::Catalog& current, const v1::CatalogEntry& omitted,
                                        const v1::Catalog& next);

absl::StatusOr<bool> HasDocuments(const DocumentSnapshot& documents);

// Writes `documents` to `destination` and makes them searchable. Returns the number that it
// rejected.
absl::StatusOr<uint64_t> CopyDocuments(const DocumentSnapshot& documents, Collection& destination);

}  // namespace fieldstone::shard
