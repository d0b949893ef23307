#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "broker/search/aggregation_merger.h"

// Builds SearchResponse.did_you_mean from the shards' spelling candidates.
namespace fieldstone::broker {

// Returns `query` with each unknown word replaced by its best correction, or "" if nothing is
// replaced. Returns INTERNAL if a result does not match `options`.
absl::StatusOr<std::string> SuggestQuery(const std::string& query,
                                         const shard::v1::SearchOptions& options,
                                         ShardAggregationsSpan results);

// Returns whether any shard reported that a document that passes the filter contains the query term
// with index `term`.
bool IsTermVisible(ShardAggregationsSpan results, int term);

}  // namespace fieldstone::broker
