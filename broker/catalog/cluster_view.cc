#include "broker/catalog/cluster_view.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "broker/catalog/collection_visibility.h"
#include "broker/catalog/deterministic_serialization.h"
#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "common/shard_api/catalog.h"
#include "common/text/analyzer_version.h"

namespace fieldstone::broker {
namespace {

// Documents map to slots and slots to shards, so that slots can later be moved between shards.
constexpr uint64_t kSlotCount = 1024;
// No shard has this incarnation, so the shard returns ABORTED and the next fetch validates it.
constexpr uint64_t kUnknownIncarnation = 1;

template <typename... Pieces>
absl::Status MakeMismatchError(const Pieces&... pieces) {
  return absl::FailedPreconditionError(absl::StrCat(pieces...));
}

// Checks that each shard is distinct and compatible with this broker. Needs no catalog.
absl::Status CheckIdentities(ShardDescriptions descriptions, const ShardListInfo& list_info) {
  absl::flat_hash_map<uint64_t, size_t> seen;
  for (size_t i = 0; i < descriptions.size(); ++i) {
    if (absl::IsFailedPrecondition(descriptions[i].status())) return descriptions[i].status();
    if (!descriptions[i].ok()) continue;
    const std::string& name = list_info.names[i];
    if (descriptions[i]->analyzer_version() != GetAnalyzerVersion()) {
      return MakeMismatchError(name, " analyses text with version '",
                               descriptions[i]->analyzer_version(), "' and this broker with '",
                               GetAnalyzerVersion(),
                               "': run the same build of fieldstone on all of them");
    }
    if (descriptions[i]->has_replica_state() && !list_info.replicated) {
      return MakeMismatchError(
          name,
          " is a replica that follows Kafka: start the broker with --cluster and a "
          "file that has the kafka section");
    }
    const auto [first, is_new] = seen.emplace(descriptions[i]->shard_uid(), i);
    if (!is_new) {
      return MakeMismatchError(
          list_info.names[first->second], " and ", name,
          " are the same shard, or copies of one data directory: list each shard once ",
          list_info.source);
    }
  }
  return absl::OkStatus();
}

// Returns the index of the shard with the newest catalog, if any has one. Shards beyond that
// catalog's shard count are not considered.
std::optional<size_t> FindNewestCatalog(ShardDescriptions descriptions) {
  std::optional<size_t> newest;
  uint64_t revision = 0;
  for (size_t i = 0, end = descriptions.size(); i < end; ++i) {
    if (!descriptions[i].ok() || descriptions[i]->catalog().revision() <= revision) continue;
    newest = i;
    revision = descriptions[i]->catalog().revision();
    end = std::min<size_t>(descriptions.size(), descriptions[i]->catalog().shard_uids_size());
  }
  return newest;
}

// Checks that each shard has a catalog of the same cluster as shard `newest`, and is at the index
// that this catalog gives it.
absl::Status CheckShardOrder(ShardDescriptions descriptions, const ShardListInfo& list_info,
                             size_t newest) {
  const shard::v1::Catalog& catalog = descriptions[newest]->catalog();
  const auto& uids = catalog.shard_uids();
  for (size_t i = 0; i < descriptions.size(); ++i) {
    if (!descriptions[i].ok()) continue;
    if (!IsSameCluster(descriptions[i]->catalog(), catalog)) {
      return MakeMismatchError(
          list_info.names[std::min(i, newest)], " and ", list_info.names[std::max(i, newest)],
          " belong to different clusters: list the shards of only one ", list_info.source);
    }
    const auto position = std::ranges::find(uids, descriptions[i]->shard_uid());
    if (position != uids.end() && std::cmp_not_equal(position - uids.begin(), i)) {
      return MakeMismatchError(list_info.names[i], " holds the data of shard ",
                               position - uids.begin(), ": list the shards ", list_info.source,
                               " in the order that the cluster was formed with");
    }
  }
  return absl::OkStatus();
}

// Checks that the list covers the catalog's shards, and that each declared member belongs or
// belonged to this cluster.
absl::Status CheckShardCount(ShardDescriptions descriptions, const ShardListInfo& list_info,
                             const shard::v1::Catalog& catalog) {
  const auto make_count_error = [&](int64_t listed_count) {
    return MakeMismatchError(
        "the cluster was formed with ", catalog.shard_uids_size(), " shards, but this broker has ",
        listed_count,
        ": give --shard exactly those shards, in their order; to add others, give "
        "them to --spare and run `fieldstone reshard`");
  };
  if (catalog.shard_uids_size() > std::ssize(descriptions)) {
    return make_count_error(std::ssize(descriptions));
  }
  for (int i = catalog.shard_uids_size(); i < list_info.declared_member_count; ++i) {
    if (!descriptions[i].ok()) continue;
    // A shard that has left the cluster keeps its last catalog.
    const auto& uids = descriptions[i]->catalog().shard_uids();
    if (uids.empty() || uids[0] != catalog.shard_uids(0))
      return make_count_error(list_info.declared_member_count);
  }
  return absl::OkStatus();
}

absl::Status MakeDataLossError(const std::string& name, const ShardListInfo& list_info) {
  return MakeMismatchError(
      name, list_info.replicated
                ? " follows another log than the one that this cluster wrote to: check "
                  "its Kafka settings, and whether its topic was deleted"
                : " has an empty data directory in place of the one that this cluster "
                  "wrote to: start it with its original --data, or with its directory "
                  "from a restored backup after `fieldstone repair`, or empty every "
                  "shard and index again");
}

// A shard that did not respond may be used only as the incarnation that `previous_view` validated.
std::vector<uint64_t> GetIncarnations(ShardDescriptions members, const ShardListInfo& list_info,
                                      const ClusterView* previous_view) {
  std::vector<uint64_t> incarnations(members.size(),
                                     list_info.replicated ? 0 : kUnknownIncarnation);
  for (size_t i = 0; i < members.size(); ++i) {
    if (members[i].ok()) {
      incarnations[i] = members[i]->marks().incarnation();
    } else if (previous_view != nullptr &&
               i < previous_view->collection_index->incarnations.size() &&
               previous_view->shards[i].state_error.ok()) {
      incarnations[i] = previous_view->collection_index->incarnations[i];
    }
  }
  return incarnations;
}

absl::StatusOr<std::shared_ptr<const ClusterView::CollectionIndex>> BuildCollectionIndex(
    const shard::v1::Catalog& catalog, const std::vector<uint64_t>& incarnations,
    const ClusterView* previous_view) {
  // Compares content rather than revisions, since a restored cluster reuses revision numbers.
  std::string serialized_catalog = SerializeDeterministically(catalog);
  if (previous_view != nullptr &&
      previous_view->collection_index->serialized_catalog == serialized_catalog &&
      previous_view->collection_index->incarnations == incarnations) {
    return previous_view->collection_index;
  }

  auto collection_index = std::make_shared<ClusterView::CollectionIndex>();
  collection_index->serialized_catalog = std::move(serialized_catalog);
  collection_index->incarnations = incarnations;
  for (const shard::v1::CatalogEntry* entry : ListStoredEntries(catalog)) {
    const v1::Collection& stored = entry->collection();
    const size_t index = collection_index->collections.size();
    // A successor has no name yet.
    if (!stored.name().empty()) collection_index->names[stored.name()] = index;
    for (const std::string& alias : stored.aliases()) collection_index->names[alias] = index;
    ASSIGN_OR_RETURN(SearchSettings settings, ParseSearchSettings(stored));
    ClusterView::Collection& collection = collection_index->collections.emplace_back(
        ClusterView::Collection{.entry = *entry, .settings = std::move(settings)});
    for (int shard = 0; shard < stored.shard_count(); ++shard) {
      shard::v1::Target& target = collection.targets.emplace_back();
      target.set_shard_uid(catalog.shard_uids(shard));
      target.set_catalog_revision(catalog.revision());
      target.set_collection_id(entry->id());
      target.set_incarnation(incarnations[shard]);
    }
  }
  return collection_index;
}

}  // namespace

const std::string& ResolveCollectionName(const std::string& name) {
  static const std::string kDefault = "default";
  return name.empty() ? kDefault : name;
}

std::optional<int> CountMembers(ShardDescriptions descriptions) {
  const std::optional<size_t> newest = FindNewestCatalog(descriptions);
  if (!newest) return std::nullopt;
  return descriptions[*newest]->catalog().shard_uids_size();
}

absl::Status CheckCanJoin(ShardDescriptions descriptions, const ShardListInfo& list_info,
                          const shard::v1::Catalog& catalog) {
  RETURN_IF_ERROR(CheckIdentities(descriptions, list_info));
  shard::v1::Catalog joined;
  for (const auto& description : descriptions) {
    RETURN_IF_ERROR(description.status());
    joined.add_shard_uids(description->shard_uid());
  }
  for (int i = 0; i < std::ssize(descriptions); ++i) {
    const bool is_member = i < catalog.shard_uids_size();
    if (is_member && joined.shard_uids(i) != catalog.shard_uids(i)) {
      return MakeDataLossError(list_info.names[i], list_info);
    }
    if (IsSameCluster(descriptions[i]->catalog(), joined)) continue;
    if (is_member)
      return absl::UnavailableError(list_info.names[i] + " has an outdated catalog: try again");
    return MakeMismatchError(
        list_info.names[i],
        " is not empty: it belongs to another cluster, or had other shards before it. "
        "Start it with an empty data directory, or list another ",
        list_info.source);
  }
  return absl::OkStatus();
}

absl::StatusOr<ClusterView> ClusterView::Build(ShardDescriptions descriptions,
                                               const ShardListInfo& list_info,
                                               const ClusterView* previous_view) {
  ClusterView view;
  const std::optional<size_t> newest = FindNewestCatalog(descriptions);
  size_t members = descriptions.size();
  if (newest) {
    view.catalog = descriptions[*newest]->catalog();
    members = std::min<size_t>(members, view.catalog.shard_uids_size());
  }
  const ShardDescriptions relevant =
      descriptions.first(std::max(members, newest ? *newest + 1 : 0));
  RETURN_IF_ERROR(CheckIdentities(relevant, list_info));
  for (const auto& description : descriptions.first(members)) {
    view.shards.push_back(description.ok() ? Shard{.uid = description->shard_uid(),
                                                   .revision = description->catalog().revision()}
                                           : Shard{.rpc_error = description.status()});
  }
  if (!newest) return view;

  RETURN_IF_ERROR(CheckShardOrder(relevant, list_info, *newest));
  RETURN_IF_ERROR(CheckShardCount(descriptions, list_info, view.catalog));
  for (int i = 0; i < std::ssize(view.shards); ++i) {
    Shard& shard = view.shards[i];
    if (shard.rpc_error.ok() && shard.uid != view.catalog.shard_uids(i)) {
      shard.state_error = MakeDataLossError(list_info.names[i], list_info);
    }
  }

  ASSIGN_OR_RETURN(
      view.collection_index,
      BuildCollectionIndex(view.catalog,
                           GetIncarnations(descriptions.first(members), list_info, previous_view),
                           previous_view));
  return view;
}

const ClusterView::Collection* ClusterView::FindCollection(const std::string& name) const {
  const auto found = collection_index->names.find(ResolveCollectionName(name));
  return found == collection_index->names.end() ? nullptr
                                                : &collection_index->collections[found->second];
}

const ClusterView::Collection* ClusterView::FindCollectionById(uint64_t id) const {
  const std::vector<Collection>& collections = collection_index->collections;
  const auto found = std::ranges::find(collections, id, [](const auto& c) { return c.entry.id(); });
  return found == collections.end() ? nullptr : &*found;
}

absl::Status ClusterView::CheckShards(const Collection& collection) const {
  for (const Shard& shard : std::span(shards).first(collection.shard_count()))
    RETURN_IF_ERROR(shard.state_error);
  return absl::OkStatus();
}

int GetShardForId(std::string_view id, int shard_count) {
  return static_cast<int>(StableHash(id) % kSlotCount % shard_count);
}

absl::Status ClusterView::MakeNotFoundError(const std::string& name) const {
  RETURN_IF_ERROR(CheckCatalogIsLatest());
  constexpr int kMaxListed = 10;
  std::vector<std::string> known_names;
  for (const shard::v1::CatalogEntry& entry : catalog.collections()) {
    if (CollectionsArePrivate()) break;
    known_names.push_back(known_names.size() == kMaxListed ? "..." : entry.collection().name());
    if (known_names.size() > kMaxListed) break;
  }
  return absl::NotFoundError(absl::StrCat(
      "there is no collection '", ResolveCollectionName(name),
      "': index documents into it to create it",
      known_names.empty() ? "" : ", or use one of: ", absl::StrJoin(known_names, ", ")));
}

absl::Status ClusterView::CheckCatalogIsLatest() const {
  // Shard 0 receives every update first. If no catalog was found, any shard may still have one.
  for (const Shard& shard : std::span(shards).first(catalog.revision() > 0 ? 1 : shards.size())) {
    RETURN_IF_ERROR(shard.rpc_error);
    RETURN_IF_ERROR(shard.state_error);
  }
  return staleness_error;
}

}  // namespace fieldstone::broker
