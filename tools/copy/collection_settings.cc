#include "tools/copy/collection_settings.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/api/list_collections.h"
#include "common/base/status_macros.h"
#include "common/schema/schema.h"
#include "common/scoring/profile.h"

namespace fieldstone::copy {
namespace {

using google::protobuf::util::MessageDifferencer;

// Fills in every default, which re-indexing and earlier releases may have left unset.
absl::Status NormalizeSettings(v1::Collection& collection) {
  ASSIGN_OR_RETURN(const Schema schema, Schema::FromProto(collection.schema()));
  *collection.mutable_schema() = schema.ToProto();
  if (collection.has_serving_profile()) {
    ASSIGN_OR_RETURN(const auto serving, Profile::FromProto(collection.serving_profile(), schema));
    *collection.mutable_serving_profile() = serving.ToProto(schema);
    if (serving == Profile::Default(schema)) collection.clear_serving_profile();
  }
  for (auto& saved : *collection.mutable_profiles()) {
    ASSIGN_OR_RETURN(const auto profile, Profile::FromProto(saved.second, schema));
    saved.second = profile.ToProto(schema);
  }
  if (collection.synonyms().groups().empty()) collection.clear_synonyms();
  return absl::OkStatus();
}

// Returns `collection` without its aliases and its deployment-specific fields.
v1::Collection ExtractSettings(v1::Collection collection) {
  collection.clear_uid();
  collection.clear_shard_count();
  collection.clear_reindexing();
  collection.clear_aliases();
  return collection;
}

bool HaveSameSettings(const v1::Collection& a, const v1::Collection& b) {
  return MessageDifferencer::Equals(ExtractSettings(a), ExtractSettings(b));
}

template <typename... Pieces>
absl::Status IncompatibilityError(const Pieces&... pieces) {
  return absl::FailedPreconditionError(absl::StrCat(pieces...));
}

}  // namespace

absl::StatusOr<Collections> ReadCollections(Client& client) {
  ASSIGN_OR_RETURN(const v1::ListCollectionsResponse all, ListAllCollections(client));
  Collections collections(all.collections().begin(), all.collections().end());
  for (v1::Collection& collection : collections) RETURN_IF_ERROR(NormalizeSettings(collection));
  return collections;
}

const v1::Collection* FindCollection(const Collections& collections, const std::string& name) {
  const auto found = std::ranges::lower_bound(collections, name, {}, &v1::Collection::name);
  return found != collections.end() && found->name() == name ? &*found : nullptr;
}

bool HasAlias(const v1::Collection& collection, const std::string& alias) {
  return std::ranges::binary_search(collection.aliases(), alias);
}

bool HaveSameSettingsAndAliases(const v1::Collection& a, const v1::Collection& b) {
  return HaveSameSettings(a, b) && std::ranges::equal(a.aliases(), b.aliases());
}

absl::StatusOr<std::vector<std::string>> FindSettingConflicts(const v1::Collection& source,
                                                              const Collections& existing) {
  const std::string& name = source.name();
  std::vector<std::string> conflicts;
  for (const v1::Collection& other : existing) {
    if (HasAlias(source, other.name())) {
      return IncompatibilityError("'", other.name(),
                                  "' is an alias at the source and a collection at the ",
                                  "destination: remove one of them");
    }
    if (HasAlias(other, name)) {
      return IncompatibilityError("'", name, "' is a collection at the source and an alias at the ",
                                  "destination: remove one of them");
    }
    for (const std::string& alias : other.aliases()) {
      if (HasAlias(source, alias) == (other.name() == name)) continue;
      conflicts.push_back(absl::StrCat("the alias '", alias, "' leads to '", other.name(), "'"));
    }
  }
  const v1::Collection* const current = FindCollection(existing, name);
  if (current == nullptr) return conflicts;
  if (current->uid() == source.uid() && !source.uid().empty()) {
    return IncompatibilityError("'", name,
                                "' is one and the same collection at both ends: give --to the ",
                                "address of another deployment");
  }
  if (!MessageDifferencer::Equals(current->schema(), source.schema())) {
    return IncompatibilityError(
        "'", name, "' has another schema at the destination: delete it there, or ", "re-index it");
  }
  if (!HaveSameSettings(*current, source)) {
    conflicts.push_back(absl::StrCat("'", name, "' has other profiles or synonyms"));
  }
  return conflicts;
}

absl::Status CopySettings(const v1::Collection& source, const v1::Collection* existing,
                          Client& destination) {
  if (existing == nullptr) {
    v1::CreateCollectionRequest create;
    *create.mutable_collection() = ExtractSettings(source);
    return destination.CreateCollection(create).status();
  }
  if (HaveSameSettings(source, *existing)) return absl::OkStatus();
  v1::UpdateCollectionRequest update;
  update.set_name(source.name());
  update.set_serving_profile_name("default");
  if (source.has_serving_profile()) *update.mutable_serving_profile() = source.serving_profile();
  *update.mutable_synonyms() = source.synonyms();
  *update.mutable_save_profiles() = source.profiles();
  for (const auto& saved : existing->profiles()) {
    if (!source.profiles().contains(saved.first)) update.add_delete_profiles(saved.first);
  }
  return destination.UpdateCollection(update).status();
}

absl::Status CopyAliases(const Collections& source, Client& destination) {
  ASSIGN_OR_RETURN(const Collections existing, ReadCollections(destination));
  // Removals go first, since an alias may move from one of these collections to another.
  v1::UpdateAliasesRequest all;
  v1::UpdateAliasesRequest additions;
  for (const v1::Collection& collection : source) {
    const v1::Collection* const current = FindCollection(existing, collection.name());
    if (current == nullptr) continue;
    for (const std::string& alias : current->aliases()) {
      if (!HasAlias(collection, alias)) all.add_changes()->set_alias(alias);
    }
    for (const std::string& alias : collection.aliases()) {
      if (HasAlias(*current, alias)) continue;
      v1::AliasChange& change = *additions.add_changes();
      change.set_alias(alias);
      change.set_collection(collection.name());
    }
  }
  all.MergeFrom(additions);
  constexpr int kMaxChangesPerRequest = 1000;
  for (int first = 0; first < all.changes_size(); first += kMaxChangesPerRequest) {
    v1::UpdateAliasesRequest part;
    part.mutable_changes()->Add(
        all.changes().begin() + first,
        all.changes().begin() + std::min(first + kMaxChangesPerRequest, all.changes_size()));
    RETURN_IF_ERROR(destination.UpdateAliases(part).status());
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::copy
