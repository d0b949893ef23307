#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "broker/catalog/cluster_view.h"
#include "common/query/search_plan.h"
#include "common/scoring/hit.h"
#include "fieldstone/shard/v1/plan.pb.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::broker {

// The search-after pagination state of one request. A page token identifies the snapshot that each
// shard leased for the first page, and the last hit returned. The same snapshots give the same
// scores, so each hit appears on exactly one page.
class Pagination {
 public:
  static bool IsRequested(const v1::SearchRequest& request) {
    return request.paginate() || !request.page_token().empty();
  }

  // Returns INVALID_ARGUMENT if the page token is from a different search. `now`, in seconds since
  // the Unix epoch, is the time of a first page.
  static absl::StatusOr<Pagination> FromRequest(const v1::SearchRequest& request, double now);

  bool is_first_page() const { return !token_.has_after(); }
  // Only for a later page. An alias may have changed its target since the first.
  uint64_t collection_id() const { return token_.collection_id(); }
  double now() const { return token_.now(); }
  // Returns the `lease` for ShardSearch::Begin(). On a later page, 0 means that the first page
  // omitted the shard.
  uint64_t GetLease(int shard) const { return is_first_page() ? 0 : token_.generations(shard); }

  // Sets the cursor and lease of `plan`, and adds one to `k` to detect whether a next page exists.
  // Fails if the token does not match the collection's shards or settings.
  absl::Status ApplyToPlan(const ClusterView::Collection& collection, SearchPlan& plan);

  // `generations` has one element per shard.
  std::string MakeNextToken(const SearchPlan& plan, const Hit& last_hit,
                            std::span<const uint64_t> generations) const;

 private:
  shard::v1::PageToken token_;
};

}  // namespace fieldstone::broker
