#pragma once

#include <cstddef>

#include "absl/status/status.h"
#include "common/schema/schema.h"
#include "fieldstone/shard/v1/plan.pb.h"
#include "fieldstone/v1/search.pb.h"

// The registry of aggregations: values that a search computes from all its matches.
//
// To add one:
//  1. Add its fields to SearchRequest, SearchResponse, SearchOptions and ShardAggregations.
//  2. Add a struct like those below, and list it in FIELDSTONE_FOR_EACH_AGGREGATION.
//  3. Implement shard::Aggregator, and define its CreateAggregator() overload.
//  4. Implement broker::AggregationMerger, and define its CreateAggregationMerger() overload.
// The list declares both overloads, so a missing one is a link error.
namespace fieldstone {

inline constexpr int kMaxFacetBuckets = 10'000;
// The maximum number of distinct values of one facet among one shard's matches.
inline constexpr size_t kMaxFacetValues = 100'000;

// The total number of matches.
struct HitCountAggregation {
  static bool IsRequested(const v1::SearchRequest& request) { return request.count_hits(); }
  static void ClearRequest(v1::SearchRequest& request) { request.clear_count_hits(); }

  // Validates the request's fields and copies them, resolved against the schema, to `options`.
  static absl::Status Resolve(const v1::SearchRequest& request, const Schema& /*schema*/,
                              shard::v1::SearchOptions& options) {
    options.set_count_hits(request.count_hits());
    return absl::OkStatus();
  }
  static bool IsPlanned(const shard::v1::SearchOptions& options) { return options.count_hits(); }
  // Checks `options` that a shard has received from the network.
  static absl::Status Validate(const shard::v1::SearchOptions& /*options*/,
                               const Schema& /*schema*/) {
    return absl::OkStatus();
  }
};

// Document counts by value or by range, for each requested attribute.
struct FacetAggregation {
  static bool IsRequested(const v1::SearchRequest& request) { return !request.facets().empty(); }
  static void ClearRequest(v1::SearchRequest& request) { request.clear_facets(); }

  static absl::Status Resolve(const v1::SearchRequest& request, const Schema& schema,
                              shard::v1::SearchOptions& options);
  static bool IsPlanned(const shard::v1::SearchOptions& options) {
    return !options.facets().empty();
  }
  static absl::Status Validate(const shard::v1::SearchOptions& options, const Schema& schema);
};

// A macro, because the shard and the broker each expand it to declarations of their own.
#define FIELDSTONE_FOR_EACH_AGGREGATION(APPLY) \
  APPLY(HitCountAggregation)                   \
  APPLY(FacetAggregation)

// Calls `visit` with a value of each aggregation struct, in list order.
template <typename Visit>
void ForEachAggregation(Visit visit) {
#define FIELDSTONE_VISIT_AGGREGATION(Aggregation) visit(Aggregation());
  FIELDSTONE_FOR_EACH_AGGREGATION(FIELDSTONE_VISIT_AGGREGATION)
#undef FIELDSTONE_VISIT_AGGREGATION
}

inline bool RequestsAggregations(const v1::SearchRequest& request) {
  bool is_requested = false;
  ForEachAggregation([&](auto kind) { is_requested = is_requested || kind.IsRequested(request); });
  return is_requested;
}

inline void ClearAggregations(v1::SearchRequest& request) {
  ForEachAggregation([&request](auto kind) { kind.ClearRequest(request); });
}

}  // namespace fieldstone
