#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/query/search_plan.h"
#include "common/schema/schema.h"
#include "fieldstone/shard/v1/shard.pb.h"

namespace fieldstone::broker {

// Returns `name`, or "default" if it is empty.
const std::string& ResolveCollectionName(const std::string& name);

// Returns the number of the shard that owns the document `id` in a collection of `shard_count`
// shards.
int GetShardForId(std::string_view id, int shard_count);

// The result of the Describe RPC for each shard, indexed by shard number.
using ShardDescriptions = std::span<const absl::StatusOr<shard::v1::DescribeResponse>>;

// How a broker's list of shards was configured, for validation and error messages.
struct ShardListInfo {
  // ShardRegistry::name() of each described shard.
  std::vector<std::string> names;
  // Where the list is configured, such as "with --shard". It completes the remedy in an error.
  std::string source;
  bool replicated = false;
  // How many shards the command line declares as current or former members, or zero if it does not.
  int declared_member_count = 0;
};

// Returns the shard count of the newest catalog, or nullopt if no shard has one. More descriptions
// may change the result.
std::optional<int> CountMembers(ShardDescriptions descriptions);

// Returns OK if all described shards responded and could store `catalog` once it lists them.
absl::Status CheckCanJoin(ShardDescriptions descriptions, const ShardListInfo& list_info,
                          const shard::v1::Catalog& catalog);

// A snapshot of the catalog and of each shard's state, from one fetch. Immutable once shared.
struct ClusterView {
  struct Shard {
    // Why the shard did not respond to this fetch. It may still respond to the next request.
    absl::Status rpc_error;
    // Why the shard must not be used although it responded, such as data loss.
    absl::Status state_error;
    uint64_t uid = 0;
    // The revision of the shard's own catalog.
    uint64_t revision = 0;
  };

  struct Collection {
    int shard_count() const { return static_cast<int>(targets.size()); }
    shard::v1::CatalogEntry entry;
    SearchSettings settings;
    // Indexed by shard number. A collection occupies the cluster's first shards.
    std::vector<shard::v1::Target> targets;
  };

  // A catalog's collections with their parsed settings. Fetches that find the same catalog and the
  // same shard incarnations share one instance.
  struct CollectionIndex {
    std::string serialized_catalog;
    // The targets' `incarnation` for each shard.
    std::vector<uint64_t> incarnations;
    std::vector<Collection> collections;
    // Indexes into `collections`, by name and by alias.
    absl::flat_hash_map<std::string, size_t> names;
  };

  // Returns FAILED_PRECONDITION, with the remedy, unless the shards belong to one cluster and are
  // in its order. Shards beyond the catalog's are spares, and are ignored. `previous_view` may be
  // null.
  static absl::StatusOr<ClusterView> Build(ShardDescriptions descriptions,
                                           const ShardListInfo& list_info,
                                           const ClusterView* previous_view);

  // Null if there is no such collection or alias.
  const Collection* FindCollection(const std::string& name) const;
  // Looks up `CatalogEntry.id`, including that of a successor. Null if there is none.
  const Collection* FindCollectionById(uint64_t id) const;
  // Returns the first `state_error` among the shards of `collection`.
  absl::Status CheckShards(const Collection& collection) const;

  // False once a cached `state_error` has expired, so that the shard should be probed again.
  bool IsCurrent() const { return expiry == kNoDeadline || Clock::now() < expiry; }

  // Returns the error for a `name` that FindCollection() did not find: NOT_FOUND, or the error of
  // CheckCatalogIsLatest().
  absl::Status MakeNotFoundError(const std::string& name) const;

  // Returns OK if `catalog` is known to be the latest revision, and otherwise the error that
  // prevents confirming it.
  absl::Status CheckCatalogIsLatest() const;

  // The highest revision that any shard held.
  shard::v1::Catalog catalog;
  std::shared_ptr<const CollectionIndex> collection_index = std::make_shared<CollectionIndex>();
  // The catalog's shards or, before the cluster is formed, all listed shards.
  std::vector<Shard> shards;
  // Set if a later revision is known to exist that the responding replicas have not read yet.
  absl::Status staleness_error;
  // When the view stops being current. Finite only if some shard has a `state_error`.
  Deadline expiry = kNoDeadline;
};

using ClusterViewPtr = std::shared_ptr<const ClusterView>;

}  // namespace fieldstone::broker
