#pragma once

#include <chrono>
#include <span>

#include "common/query/search_plan.h"
#include "common/scoring/statistics.h"
#include "shard/query/segment_search.h"
#include "shard/snapshot.h"

namespace fieldstone::shard {

// Returns a rough upper bound on the time to rank `plan` with a cold DerivedCache. `statistics` are
// those of `snapshot`. `terms` is indexed by segment, then by query term.
std::chrono::nanoseconds EstimateCost(const Snapshot& snapshot, const SearchPlan& plan,
                                      const Statistics& statistics,
                                      std::span<const SegmentTerm> terms);

// Returns an upper bound on the number of values of `attribute` if it is multi-valued in `segment`,
// and otherwise 0. It reads no page.
uint64_t EstimateRepeatedValueCount(const Segment& segment, uint32_t attribute);

}  // namespace fieldstone::shard
