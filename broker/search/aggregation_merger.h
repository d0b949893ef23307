#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "common/base/work_meter.h"
#include "common/query/aggregations.h"

namespace fieldstone::broker {

// One message per shard that responded.
using ShardAggregationsSpan = std::span<const shard::v1::ShardAggregations* const>;

// The broker side of an aggregation: merges the partial results that each shard's shard::Aggregator
// serialized. common/query/aggregations.h lists the aggregations.
class AggregationMerger {
 public:
  // The referenced objects must outlive the merger.
  struct Context {
    const v1::SearchRequest& request;
    const shard::v1::SearchOptions& options;
    const Schema& schema;
  };

  virtual ~AggregationMerger() = default;

  // Returns the number of values that Merge() would process, which decides whether it runs on a
  // worker thread.
  virtual size_t CountValues(ShardAggregationsSpan results) const = 0;

  // Writes this aggregation's fields of `response`. The output must not depend on how documents are
  // distributed over shards. Returns INTERNAL if a result does not match the plan, or the error of
  // `meter`.
  virtual absl::Status Merge(ShardAggregationsSpan results, WorkMeter& meter,
                             v1::SearchResponse& response) const = 0;
};

using AggregationMergerList = absl::InlinedVector<std::unique_ptr<AggregationMerger>, 4>;

// Returns a merger for each aggregation that `context.options` includes.
AggregationMergerList CreateAggregationMergers(const AggregationMerger::Context& context);

// Each merger's source file defines one overload.
#define FIELDSTONE_DECLARE_CREATE_MERGER(Aggregation)         \
  std::unique_ptr<AggregationMerger> CreateAggregationMerger( \
      Aggregation, const AggregationMerger::Context& context);
FIELDSTONE_FOR_EACH_AGGREGATION(FIELDSTONE_DECLARE_CREATE_MERGER)
#undef FIELDSTONE_DECLARE_CREATE_MERGER

}  // namespace fieldstone::broker
