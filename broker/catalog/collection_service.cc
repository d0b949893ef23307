#include "broker/catalog/collection_service.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "broker/catalog/catalog_edits.h"
#include "broker/catalog/shard_caller.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "common/shard_api/catalog.h"

namespace fieldstone::broker {
namespace {

using shard::v1::Catalog;
using shard::v1::CatalogEntry;

constexpr int kMaxPageSize = 1000;
constexpr int kMaxAliases = 1000;

absl::Status CheckProfileName(const std::string& name) {
  if (std::ranges::count(ListBuiltInProfiles(), name) > 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", name, "' is a built-in profile, which cannot be replaced or deleted"));
  }
  if (CheckName(name).ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      QuoteExcerpt(name),
      " cannot name a profile: begin with a letter or digit, and go on with up to 127 of those, "
      "'_', '-' and '.'"));
}

// Validates the settings of `collection`, and fills in their defaults.
absl::Status NormalizeSettings(v1::Collection& collection) {
  ASSIGN_OR_RETURN(const SearchSettings settings, ParseSearchSettings(collection));
  *collection.mutable_schema() = settings.schema.ToProto();
  if (collection.has_serving_profile()) {
    *collection.mutable_serving_profile() = settings.profile.ToProto(settings.schema);
  }
  for (const auto& [name, profile] : settings.saved_profiles) {
    RETURN_IF_ERROR(CheckProfileName(name));
    (*collection.mutable_profiles())[name] = profile.ToProto(settings.schema);
  }
  return absl::OkStatus();
}

absl::Status ChangeSavedProfiles(const v1::UpdateCollectionRequest& request,
                                 v1::Collection& collection) {
  auto& saved = *collection.mutable_profiles();
  for (const std::string& name : request.delete_profiles()) {
    RETURN_IF_ERROR(CheckProfileName(name));
    if (saved.erase(name) == 0)
      return absl::NotFoundError(absl::StrCat("there is no saved profile '", name, "'"));
  }
  for (const auto& [name, profile] : request.save_profiles()) saved[name] = profile;
  return absl::OkStatus();
}

absl::Status ChooseServingProfile(const v1::UpdateCollectionRequest& request,
                                  v1::Collection& collection) {
  if (request.has_serving_profile()) {
    *collection.mutable_serving_profile() = request.serving_profile();
  } else if (request.has_serving_profile_name()) {
    ASSIGN_OR_RETURN(const SearchSettings settings, ParseSearchSettings(collection));
    ASSIGN_OR_RETURN(const Profile profile, settings.FindProfile(request.serving_profile_name()));
    *collection.mutable_serving_profile() = profile.ToProto(settings.schema);
    if (profile == Profile::Default(settings.schema)) collection.clear_serving_profile();
  }
  return absl::OkStatus();
}

absl::Status ApplyAliasChange(const v1::AliasChange& change, Catalog& catalog) {
  if (change.collection().empty()) {
    if (RemoveAlias(catalog, change.alias())) return absl::OkStatus();
    return absl::NotFoundError(absl::StrCat("there is no alias '", change.alias(), "'"));
  }
  RETURN_IF_ERROR(CheckName(change.alias()));
  ASSIGN_OR_RETURN(CatalogEntry* const entry, FindEntry(catalog, change.collection()));
  RemoveAlias(catalog, change.alias());
  RETURN_IF_ERROR(CheckNameIsFree(catalog, change.alias()));
  if (entry->collection().aliases_size() == kMaxAliases) {
    return absl::InvalidArgumentError(
        absl::StrCat("a collection has at most ", kMaxAliases, " aliases"));
  }
  AddAlias(*entry->mutable_collection(), change.alias());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::CreateCollectionResponse> CreateCollection(
    Cluster& cluster, const v1::CreateCollectionRequest& request) {
  v1::Collection requested = request.collection();
  requested.clear_uid();
  requested.clear_aliases();
  requested.clear_reindexing();
  RETURN_IF_ERROR(CheckName(requested.name()));
  RETURN_IF_ERROR(NormalizeSettings(requested));
  v1::CreateCollectionResponse response;
  RETURN_IF_ERROR(cluster.catalog.Update([&](Catalog& catalog) {
    RETURN_IF_ERROR(CheckNameIsFree(catalog, requested.name()));
    if (requested.shard_count() < 0 || requested.shard_count() > catalog.shard_uids_size()) {
      return absl::InvalidArgumentError(absl::StrCat("shard_count is ", requested.shard_count(),
                                                     ", and the deployment has ",
                                                     catalog.shard_uids_size(), " shards"));
    }
    CatalogEntry entry = CreateEntry(catalog);
    entry.mutable_collection()->set_shard_count(catalog.shard_uids_size());
    entry.mutable_collection()->MergeFrom(requested);
    *response.mutable_collection() = entry.collection();
    InsertEntry(catalog, std::move(entry));
    return absl::OkStatus();
  }));
  return response;
}

absl::StatusOr<v1::GetCollectionResponse> GetCollection(Cluster& cluster,
                                                        const v1::GetCollectionRequest& request) {
  ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster.catalog.FetchView());
  const ClusterView::Collection* collection = view->FindCollection(request.name());
  if (collection == nullptr) return view->MakeNotFoundError(request.name());
  v1::GetCollectionResponse response;
  *response.mutable_collection() = ToPublicCollection(collection->entry);
  return response;
}

absl::StatusOr<v1::ListCollectionsResponse> ListCollections(
    Cluster& cluster, const v1::ListCollectionsRequest& request,
    const VisibilityFilter& visibility) {
  if (request.page_size() < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("page_size is ", request.page_size(), ": it cannot be negative"));
  }
  // A page token encodes the name of the page's first collection.
  std::string first_name;
  if (!request.page_token().empty() &&
      (!absl::WebSafeBase64Unescape(request.page_token(), &first_name) ||
       !CheckName(first_name).ok())) {
    return absl::InvalidArgumentError("page_token is not from this call: start again without it");
  }
  ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster.catalog.FetchView());
  RETURN_IF_ERROR(view->CheckCatalogIsLatest());
  const int page_size =
      request.page_size() == 0 ? kMaxPageSize : std::min(request.page_size(), kMaxPageSize);
  v1::ListCollectionsResponse response;
  for (const CatalogEntry& entry : view->catalog.collections()) {
    if (entry.collection().name() < first_name || !IsVisible(entry.collection(), visibility))
      continue;
    if (response.collections_size() == page_size) {
      response.set_next_page_token(absl::WebSafeBase64Escape(entry.collection().name()));
      break;
    }
    *response.add_collections() = ToPublicCollection(entry);
  }
  return response;
}

absl::StatusOr<v1::UpdateCollectionResponse> UpdateCollection(
    Cluster& cluster, const v1::UpdateCollectionRequest& request) {
  v1::UpdateCollectionResponse response;
  RETURN_IF_ERROR(cluster.catalog.Update([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(CatalogEntry* const entry, FindEntry(catalog, request.name()));
    v1::Collection& collection = *entry->mutable_collection();
    RETURN_IF_ERROR(ChangeSavedProfiles(request, collection));
    RETURN_IF_ERROR(ChooseServingProfile(request, collection));
    if (request.has_synonyms()) *collection.mutable_synonyms() = request.synonyms();
    RETURN_IF_ERROR(NormalizeSettings(collection));
    *response.mutable_collection() = ToPublicCollection(*entry);
    return absl::OkStatus();
  }));
  return response;
}

absl::StatusOr<v1::UpdateAliasesResponse> UpdateAliases(Cluster& cluster,
                                                        const v1::UpdateAliasesRequest& request) {
  if (request.changes_size() > kMaxAliases) {
    return absl::InvalidArgumentError(absl::StrCat("changes has ", request.changes_size(),
                                                   " entries, but a call changes at most ",
                                                   kMaxAliases, " aliases"));
  }
  RETURN_IF_ERROR(cluster.catalog.Update([&](Catalog& catalog) {
    for (const v1::AliasChange& change : request.changes())
      RETURN_IF_ERROR(ApplyAliasChange(change, catalog));
    return absl::OkStatus();
  }));
  return v1::UpdateAliasesResponse();
}

absl::StatusOr<v1::DeleteCollectionResponse> DeleteCollection(
    Cluster& cluster, const v1::DeleteCollectionRequest& request) {
  const std::string& name = request.name();
  if (name.empty())
    return absl::InvalidArgumentError("name is empty: say which collection to delete");
  RETURN_IF_ERROR(cluster.catalog.Update([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(const CatalogEntry* const entry, FindEntry(catalog, name));
    const v1::Collection& collection = entry->collection();
    if (collection.name() != name) {
      return absl::FailedPreconditionError(
          absl::StrCat("'", name, "' is an alias of '", collection.name(),
                       "': remove the alias, or name the collection itself"));
    }
    // Otherwise the next write to such an alias would create an empty collection of that name.
    if (!collection.aliases().empty()) {
      return absl::FailedPreconditionError(absl::StrCat(
          "'", name, "' is in use as '", absl::StrJoin(collection.aliases(), "' and '"),
          "': move or remove the alias first"));
    }
    auto& entries = *catalog.mutable_collections();
    entries.erase(std::find_if(entries.begin(), entries.end(),
                               [entry](const CatalogEntry& other) { return &other == entry; }));
    return absl::OkStatus();
  }));
  return v1::DeleteCollectionResponse();
}

absl::StatusOr<v1::RefreshCollectionResponse> RefreshCollection(
    Cluster& cluster, const v1::RefreshCollectionRequest& request) {
  const auto refresh_shard = [&](int shard, const shard::v1::Target& target) {
    return cluster.shards.client(shard).Refresh(target);
  };
  RETURN_IF_ERROR(cluster.catalog.WithCollection(
      request.name(), [&](const ClusterView& view, const ClusterView::Collection& collection) {
        return cluster.fan_out.RunOnCollection(view, collection, refresh_shard);
      }));
  return v1::RefreshCollectionResponse();
}

absl::StatusOr<v1::CompactCollectionResponse> CompactCollection(
    Cluster& cluster, const v1::CompactCollectionRequest& request) {
  const ShardCaller caller(cluster.shards);
  const auto compact_shard = [&](int shard, const shard::v1::Target& target) {
    shard::v1::CompactRequest compact;
    *compact.mutable_target() = target;
    return caller.Call(shard, compact).status();
  };
  RETURN_IF_ERROR(cluster.catalog.WithCollection(
      request.name(), [&](const ClusterView& view, const ClusterView::Collection& collection) {
        return cluster.fan_out.RunOnCollection(view, collection, compact_shard);
      }));
  return v1::CompactCollectionResponse();
}

absl::StatusOr<v1::CheckCollectionResponse> CheckCollection(
    Cluster& cluster, const v1::CheckCollectionRequest& request) {
  const ShardCaller caller(cluster.shards);
  std::vector<shard::v1::CheckResponse> reports;
  const auto check_shard = [&](int shard, const shard::v1::Target& target) -> absl::Status {
    shard::v1::CheckRequest check;
    *check.mutable_target() = target;
    check.set_rebuild(request.rebuild());
    ASSIGN_OR_RETURN(reports[shard], caller.Call(shard, check));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(cluster.catalog.WithCollection(
      request.name(), [&](const ClusterView& view, const ClusterView::Collection& collection) {
        reports.assign(collection.shard_count(), {});
        return cluster.fan_out.RunOnCollection(view, collection, check_shard);
      }));
  v1::CheckCollectionResponse response;
  bool repairable = true;
  for (int shard = 0; shard < std::ssize(reports); ++shard) {
    const v1::CheckCollectionResponse& report = reports[shard].report();
    response.set_documents(response.documents() + report.documents());
    repairable = repairable && (report.problems().empty() || report.rebuild_would_mend());
    for (const std::string& problem : report.problems()) {
      response.add_problems(absl::StrCat(cluster.shards.name(shard), ": ", problem));
    }
  }
  response.set_rebuild_would_mend(repairable && !response.problems().empty());
  return response;
}

}  // namespace fieldstone::broker
