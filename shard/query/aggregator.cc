#include "shard/query/aggregator.h"

namespace fieldstone::shard {

AggregatorList CreateAggregators(const v1::SearchOptions& options, const Schema& schema) {
  AggregatorList aggregators;
  ForEachAggregation([&](auto kind) {
    if (kind.IsPlanned(options)) aggregators.push_back(CreateAggregator(kind, options, schema));
  });
  return aggregators;
}

}  // namespace fieldstone::shard
