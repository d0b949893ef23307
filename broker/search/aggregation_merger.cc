#include "broker/search/aggregation_merger.h"

namespace fieldstone::broker {

AggregationMergerList CreateAggregationMergers(const AggregationMerger::Context& context) {
  AggregationMergerList mergers;
  ForEachAggregation([&](auto kind) {
    if (kind.IsPlanned(context.options)) mergers.push_back(CreateAggregationMerger(kind, context));
  });
  return mergers;
}

}  // namespace fieldstone::broker
