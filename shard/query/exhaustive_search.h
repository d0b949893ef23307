#pragma once

#include "shard/query/segment_search.h"

namespace fieldstone::shard {

// Scores every live document of the segment that contains a query term. It reads no impacts, so it
// is the reference for pruned evaluation.
void SearchExhaustively(SearchState& state, const SegmentSearch& search);

}  // namespace fieldstone::shard
