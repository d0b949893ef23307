// Sums the shards' match counts into SearchResponse.total_hits.

#include <cstdint>
#include <memory>

#include "broker/search/aggregation_merger.h"

namespace fieldstone::broker {
namespace {

class HitCountMerger final : public AggregationMerger {
 public:
  size_t CountValues(ShardAggregationsSpan results) const override { return results.size(); }

  absl::Status Merge(ShardAggregationsSpan results, WorkMeter& /*meter*/,
                     v1::SearchResponse& response) const override {
    uint64_t hit_count = 0;
    for (const shard::v1::ShardAggregations* result : results) hit_count += result->hit_count();
    response.set_total_hits(static_cast<double>(hit_count));
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<AggregationMerger> CreateAggregationMerger(
    HitCountAggregation /*kind*/, const AggregationMerger::Context& /*context*/) {
  return std::make_unique<HitCountMerger>();
}

}  // namespace fieldstone::broker
