#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "fieldstone/shard/v1/catalog.pb.h"

// Helpers for the edits that CatalogClient::Update() applies. Collections and aliases share one
// namespace.
namespace fieldstone::broker {

// Returns INVALID_ARGUMENT unless `name` is a valid collection or alias name.
absl::Status CheckName(const std::string& name);
// Returns ALREADY_EXISTS if a collection or alias in `catalog` has `name`.
absl::Status CheckNameIsFree(const shard::v1::Catalog& catalog, const std::string& name);

// Finds a collection by name or alias; empty means "default". NOT_FOUND if there is none.
absl::StatusOr<shard::v1::CatalogEntry*> FindEntry(shard::v1::Catalog& catalog,
                                                   const std::string& name);
// Finds a collection by `CatalogEntry.id`, excluding successors. Null if there is none.
shard::v1::CatalogEntry* FindEntry(shard::v1::Catalog& catalog, uint64_t id);

// Returns an entry, with its id and uid set, for a collection that `catalog`'s revision creates.
shard::v1::CatalogEntry CreateEntry(const shard::v1::Catalog& catalog);
// Inserts `entry`, keeping the entries sorted by name.
void InsertEntry(shard::v1::Catalog& catalog, shard::v1::CatalogEntry entry);

// Cancels the re-indexing of `source`, if any: drops its successor and ends its write freeze.
void AbandonReindex(shard::v1::CatalogEntry& source);

// Returns whether any collection had `alias`.
bool RemoveAlias(shard::v1::Catalog& catalog, const std::string& alias);
void AddAlias(v1::Collection& collection, const std::string& alias);

// Returns the public API's form of `entry`.
v1::Collection ToPublicCollection(const shard::v1::CatalogEntry& entry);

// Gives `after`, the next revision of `before`, a tombstone for each collection that it removes,
// and gives each successor its origin.
void RecordLineage(const shard::v1::Catalog& before, shard::v1::Catalog& after);

}  // namespace fieldstone::broker
