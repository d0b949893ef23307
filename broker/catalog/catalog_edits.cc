#include "broker/catalog/catalog_edits.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "broker/catalog/cluster_view.h"
#include "common/base/random_id.h"
#include "common/shard_api/catalog.h"

namespace fieldstone::broker {
namespace {

using shard::v1::Catalog;
using shard::v1::CatalogEntry;

constexpr size_t kMaxNameBytes = 128;

bool HasNameOrAlias(const CatalogEntry& entry, const std::string& name) {
  const auto& aliases = entry.collection().aliases();
  return entry.collection().name() == name ||
         std::binary_search(aliases.begin(), aliases.end(), name);
}

}  // namespace

absl::Status CheckName(const std::string& name) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= kMaxNameBytes && absl::ascii_isalnum(name[0]) &&
      std::ranges::all_of(name, is_allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "'", name, "' cannot name a collection: use 1 to ", kMaxNameBytes,
      " of the characters a-z, A-Z, 0-9, '_', '-' and '.', the first a letter or digit"));
}

absl::Status CheckNameIsFree(const Catalog& catalog, const std::string& name) {
  for (const CatalogEntry& entry : catalog.collections()) {
    if (!HasNameOrAlias(entry, name)) continue;
    return absl::AlreadyExistsError(
        absl::StrCat(entry.collection().name() == name ? "the collection '" : "the alias '", name,
                     "' already exists: choose another name, or delete it first"));
  }
  return absl::OkStatus();
}

absl::StatusOr<CatalogEntry*> FindEntry(Catalog& catalog, const std::string& name) {
  for (CatalogEntry& entry : *catalog.mutable_collections()) {
    if (HasNameOrAlias(entry, ResolveCollectionName(name))) return &entry;
  }
  return absl::NotFoundError(
      absl::StrCat("there is no collection '", ResolveCollectionName(name), "'"));
}

CatalogEntry* FindEntry(Catalog& catalog, uint64_t id) {
  for (CatalogEntry& entry : *catalog.mutable_collections()) {
    if (entry.id() == id) return &entry;
  }
  return nullptr;
}

CatalogEntry CreateEntry(const Catalog& catalog) {
  CatalogEntry entry;
  entry.set_id(catalog.revision());
  entry.mutable_collection()->set_uid(GenerateRandomName());
  return entry;
}

void InsertEntry(Catalog& catalog, CatalogEntry entry) {
  auto& entries = *catalog.mutable_collections();
  entries.Add(std::move(entry));
  std::inplace_merge(entries.pointer_begin(), entries.pointer_end() - 1, entries.pointer_end(),
                     [](const CatalogEntry* a, const CatalogEntry* b) {
                       return a->collection().name() < b->collection().name();
                     });
}

void RecordLineage(const Catalog& before, Catalog& after) {
  for (CatalogEntry& entry : *after.mutable_collections()) {
    if (entry.has_successor()) entry.mutable_successor()->set_origin_id(GetOriginId(entry));
  }
  absl::flat_hash_set<uint64_t> kept_ids;
  for (const CatalogEntry* entry : ListStoredEntries(after)) kept_ids.insert(entry->id());
  for (const CatalogEntry& entry : before.collections()) {
    if (kept_ids.contains(entry.id())) continue;
    shard::v1::CollectionTombstone& tombstone = *after.add_tombstones();
    tombstone.set_id(entry.id());
    tombstone.set_uid(entry.collection().uid());
    if (kept_ids.contains(entry.successor().id()))
      tombstone.set_min_revision(entry.freeze_revision());
  }
}

void AbandonReindex(CatalogEntry& source) {
  source.clear_successor();
  source.clear_freeze_revision();
}

bool RemoveAlias(Catalog& catalog, const std::string& alias) {
  for (CatalogEntry& entry : *catalog.mutable_collections()) {
    auto& aliases = *entry.mutable_collection()->mutable_aliases();
    if (const auto found = std::find(aliases.begin(), aliases.end(), alias);
        found != aliases.end()) {
      aliases.erase(found);
      return true;
    }
  }
  return false;
}

void AddAlias(v1::Collection& collection, const std::string& alias) {
  collection.add_aliases(alias);
  std::sort(collection.mutable_aliases()->begin(), collection.mutable_aliases()->end());
}

v1::Collection ToPublicCollection(const CatalogEntry& entry) {
  v1::Collection collection = entry.collection();
  collection.set_reindexing(entry.has_successor());
  return collection;
}

}  // namespace fieldstone::broker
