#include "shard/index/orphans.h"

#include <algorithm>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "common/base/status_macros.h"
#include "common/shard_api/catalog.h"
#include "shard/index/change_feed.h"

namespace fieldstone::shard {

absl::Status CheckCollectionIds(const v1::Catalog& current, const v1::OrphanedCollections& orphans,
                                const v1::Catalog& next) {
  absl::flat_hash_map<uint64_t, const v1::CatalogEntry*> stored;
  for (const v1::CatalogEntry* entry : ListStoredEntries(current)) stored[entry->id()] = entry;
  for (const v1::CatalogEntry& orphan : orphans.entries()) stored[orphan.id()] = nullptr;
  for (const v1::CatalogEntry* entry : ListStoredEntries(next)) {
    const auto found = stored.find(entry->id());
    if (found == stored.end() || (found->second != nullptr &&
                                  found->second->collection().uid() == entry->collection().uid())) {
      continue;
    }
    return DivergedCatalogError(current.revision(), next.revision());
  }
  return absl::OkStatus();
}

bool HasTombstone(const v1::Catalog& next, const v1::CatalogEntry& omitted,
                  uint64_t current_revision) {
  return std::ranges::any_of(next.tombstones(), [&](const v1::CollectionTombstone& tombstone) {
    return tombstone.id() == omitted.id() && tombstone.uid() == omitted.collection().uid() &&
           tombstone.min_revision() <= current_revision;
  });
}

const v1::CatalogEntry* FindReplacement(const v1::Catalog& current, const v1::CatalogEntry& omitted,
                                        const v1::Catalog& next) {
  for (const v1::CatalogEntry& entry : next.collections()) {
    // Earlier releases recorded no origin when they re-indexed, which leaves only the name.
    const bool has_unknown_origin = entry.version_floor() > 0 && entry.origin_id() == 0;
    if ((has_unknown_origin || GetOriginId(entry) == GetOriginId(omitted)) &&
        entry.collection().name() == omitted.collection().name() &&
        entry.collection().shard_count() == omitted.collection().shard_count() &&
        std::ranges::count(current.collections(), entry.id(), &v1::CatalogEntry::id) == 0) {
      return &entry;
    }
  }
  return nullptr;
}

absl::StatusOr<bool> HasDocuments(const DocumentSnapshot& documents) {
  bool found = false;
  RETURN_IF_ERROR(documents.ScanIds([&found](std::string_view /*id*/, uint64_t /*sequence*/) {
    found = true;
    return DocumentSnapshot::StopScanning();
  }));
  return found;
}

absl::StatusOr<uint64_t> CopyDocuments(const DocumentSnapshot& documents, Collection& destination) {
  uint64_t rejected_count = 0;
  v1::ChangeCursor cursor;
  cursor.set_past_idempotency_records(true);
  for (bool caught_up = false; !caught_up;) {
    ASSIGN_OR_RETURN(v1::ReadChangesResponse page, ReadChanges(documents, cursor));
    cursor = page.next();
    caught_up = page.caught_up();
    v1::WriteRequest request;
    request.mutable_mutations()->Swap(page.mutable_mutations());
    request.set_wait_until_searchable(caught_up);
    ASSIGN_OR_RETURN(const v1::WriteResponse response, destination.Write(request));
    rejected_count +=
        std::ranges::count_if(response.results(), &fieldstone::v1::WriteResult::has_error);
  }
  return rejected_count;
}

}  // namespace fieldstone::shard
