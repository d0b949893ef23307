#include "common/shard_api/catalog.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"

namespace fieldstone {

std::vector<const shard::v1::CatalogEntry*> ListStoredEntries(const shard::v1::Catalog& catalog) {
  std::vector<const shard::v1::CatalogEntry*> entries;
  for (const shard::v1::CatalogEntry& entry : catalog.collections()) {
    entries.push_back(&entry);
    if (entry.has_successor()) entries.push_back(&entry.successor());
  }
  return entries;
}

uint64_t GetOriginId(const shard::v1::CatalogEntry& entry) {
  return entry.origin_id() != 0 ? entry.origin_id() : entry.id();
}

absl::Status DivergedCatalogError(uint64_t shard_revision, uint64_t cluster_revision) {
  return absl::FailedPreconditionError(absl::StrCat(
      "its catalog (revision ", shard_revision, ") has diverged from the cluster's (revision ",
      cluster_revision,
      "), because collections were changed on an older copy of a shard's data directory: replace "
      "that directory with an unchanged copy, and run `fieldstone repair --data DIR` on it"));
}

bool IsSameCluster(const shard::v1::Catalog& a, const shard::v1::Catalog& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a.shard_uids(), b.shard_uids());
  return in_a == a.shard_uids().end() || in_b == b.shard_uids().end();
}

absl::StatusOr<SearchSettings> ParseSearchSettings(const v1::Collection& collection) {
  ASSIGN_OR_RETURN(Schema schema, Schema::FromProto(collection.schema()));
  SearchSettings settings(std::move(schema));
  if (collection.has_serving_profile()) {
    ASSIGN_OR_RETURN(settings.profile,
                     Profile::FromProto(collection.serving_profile(), settings.schema));
  }
  if (collection.profiles_size() > kMaxSavedProfiles) {
    return absl::InvalidArgumentError(absl::StrCat("a collection has at most ", kMaxSavedProfiles,
                                                   " saved profiles: delete one first"));
  }
  for (const auto& [name, profile] : collection.profiles()) {
    ASSIGN_OR_RETURN(settings.saved_profiles[name], Profile::FromProto(profile, settings.schema));
  }
  ASSIGN_OR_RETURN(settings.synonyms,
                   Synonyms::FromProto(collection.synonyms(), settings.schema.language()));
  return settings;
}

}  // namespace fieldstone
