#pragma once

#include <cstdint>
#include <memory>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "common/query/aggregations.h"
#include "shard/query/document_set.h"
#include "shard/snapshot.h"

namespace fieldstone::shard {

// The shard side of an aggregation: collects the matches of each segment, and serializes a partial
// result for broker::AggregationMerger. An instance serves one search. Not thread-safe.
// common/query/aggregations.h lists the aggregations.
class Aggregator {
 public:
  virtual ~Aggregator() = default;

  // Returns a rough upper bound, in nanoseconds, on collecting `match_count` matches of `snapshot`.
  // It must read no page.
  virtual uint64_t EstimateCost(const Snapshot& snapshot, uint64_t match_count) const = 0;

  // Collects all `matches` of one segment in one call. An error fails the search. It may return
  // early if `lease` fails or is interrupted, so check lease.status() too. `lease` must be the same
  // in each call, and must outlive Serialize().
  virtual absl::Status Collect(const Segment& segment, const DocumentSet& matches,
                               PageLease& lease) = 0;

  // Writes this aggregation's fields of `result`.
  virtual void Serialize(v1::ShardAggregations& result) const = 0;
};

using AggregatorList = absl::InlinedVector<std::unique_ptr<Aggregator>, 4>;

// Returns an aggregator for each aggregation that `options` includes. `options` must be valid for
// `schema`, and both must outlive the aggregators.
AggregatorList CreateAggregators(const v1::SearchOptions& options, const Schema& schema);

// Each aggregator's source file defines one overload.
#define FIELDSTONE_DECLARE_CREATE_AGGREGATOR(Aggregation)                                     \
  std::unique_ptr<Aggregator> CreateAggregator(Aggregation, const v1::SearchOptions& options, \
                                               const Schema& schema);
FIELDSTONE_FOR_EACH_AGGREGATION(FIELDSTONE_DECLARE_CREATE_AGGREGATOR)
#undef FIELDSTONE_DECLARE_CREATE_AGGREGATOR

}  // namespace fieldstone::shard
