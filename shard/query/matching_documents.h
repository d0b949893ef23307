#pragma once

#include <cstdint>

#include "shard/query/document_set.h"
#include "shard/query/segment_search.h"

// Computes which documents match without scoring them, for aggregations, sorting and minimum_match.
// The plan must have options.
namespace fieldstone::shard {

// Removes from `documents` those that lack the terms needed to match, or contain an excluded term.
// It does not check positions.
void RetainTermMatches(SearchState& state, const SegmentSearch& search, DocumentSet& documents);

// Removes from `documents` those that fail a phrase constraint. Call RetainTermMatches() first.
void RetainPhraseMatches(SearchState& state, const SegmentSearch& search, DocumentSet& documents);

}  // namespace fieldstone::shard
