#pragma once

#include <memory>
#include <span>

#include "shard/query/aggregator.h"
#include "shard/query/collector.h"
#include "shard/query/segment_search.h"

namespace fieldstone::shard {

// Searches one segment for a plan that has options. It applies the filter and minimum_match,
// computes the exact matches only if `collector` or an aggregator needs them, and passes the
// documents to each. Errors are reported through the lease of `state`.
void SearchFiltered(SearchState& state, const SegmentSearch& search, Collector& collector,
                    std::span<const std::unique_ptr<Aggregator>> aggregators);

}  // namespace fieldstone::shard
