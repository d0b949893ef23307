#include "shard/query/filtered_search.h"

#include <optional>
#include <utility>

#include "shard/query/filter.h"
#include "shard/query/matching_documents.h"

namespace fieldstone::shard {

void SearchFiltered(SearchState& state, const SegmentSearch& search, Collector& collector,
                    std::span<const std::unique_ptr<Aggregator>> aggregators) {
  const v1::SearchOptions& options = *state.plan.options;
  const bool needs_exact_matches = collector.NeedsExactMatches() || !aggregators.empty();
  // With a boost, documents without any query term could reach the threshold too.
  const bool restricts_by_terms = options.minimum_match() > 0 || options.has_boost();
  const bool restricts_ranking =
      options.has_filter() || restricts_by_terms || collector.NeedsExactMatches();
  if (!restricts_ranking && !needs_exact_matches) return collector.Collect(search, std::nullopt);

  DocumentSet documents = EvaluateFilter(search.segment, search.deletions, options.filter(),
                                         state.derived_cache, state.lease);
  if (needs_exact_matches || restricts_by_terms) RetainTermMatches(state, search, documents);
  if (needs_exact_matches) RetainPhraseMatches(state, search, documents);
  for (const std::unique_ptr<Aggregator>& aggregator : aggregators) {
    const absl::Status status = aggregator->Collect(search.segment, documents, state.lease);
    if (!status.ok()) return state.lease.Fail(status);
  }
  if (!state.ChargeWork()) return;
  // If only the aggregators needed the matches, ranking is faster without the set.
  collector.Collect(search, restricts_ranking ? std::optional(std::move(documents)) : std::nullopt);
}

}  // namespace fieldstone::shard
