#pragma once

#include <optional>
#include <vector>

#include "shard/query/collector.h"
#include "shard/query/pruned_search.h"

namespace fieldstone::shard {

// Collects the k hits with the highest rank, including any boost, into SearchState::top_k.
// Documents outside the candidates are hidden in the same way as deleted ones, so a filter changes
// no score.
class TopScoreCollector final : public Collector {
 public:
  // `state` must outlive the collector, and must have its term weights.
  TopScoreCollector(SearchState& state, EvaluationMode evaluation);

  bool NeedsExactMatches() const override;
  // `candidates` must be set if the plan has a boost, and nullopt if it has no options.
  void Collect(const SegmentSearch& search, std::optional<DocumentSet> candidates) override;
  std::vector<Hit> Serialize() override { return state_.top_k.Finish(); }

 private:
  void Evaluate(const SegmentSearch& search);
  // For a query without scoring clauses, where a document's score is its boost.
  void CollectByBoost(const SegmentSearch& search, const DocumentSet& matches);

  SearchState& state_;
  // Null if the plan has none.
  const v1::SearchOptions* const options_;
  const EvaluationMode evaluation_;
  PrunedSearch pruned_search_;
};

}  // namespace fieldstone::shard
