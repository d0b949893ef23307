#pragma once

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shard/query/collector.h"
#include "shard/query/top_score_collector.h"

namespace fieldstone::shard {

// Collects the first k hits in the order of the plan's sort fields. Scores only break ties, so
// FieldSorter first reduces a segment's matches to a few sets, and each is ranked by score with
// pruning.
class TopFieldCollector final : public Collector {
 public:
  // The hits' sort keys are stored in `sort_keys`. Both references must outlive the collector.
  TopFieldCollector(SearchState& state, EvaluationMode evaluation,
                    std::deque<std::string>& sort_keys)
      : state_(state), score_collector_(state, evaluation), sort_keys_(sort_keys) {}

  bool NeedsExactMatches() const override { return true; }
  void Collect(const SegmentSearch& search, std::optional<DocumentSet> candidates) override;
  std::vector<Hit> Serialize() override { return std::move(hits_); }

 private:
  SearchState& state_;
  TopScoreCollector score_collector_;
  std::deque<std::string>& sort_keys_;
  // The top k of the segments so far, sorted.
  std::vector<Hit> hits_;
};

}  // namespace fieldstone::shard
