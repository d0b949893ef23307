#include "shard/query/top_score_collector.h"

#include <queue>
#include <tuple>

#include "fieldstone/shard/v1/plan.pb.h"
#include "shard/query/boost.h"
#include "shard/query/exhaustive_search.h"

namespace fieldstone::shard {

TopScoreCollector::TopScoreCollector(SearchState& state, EvaluationMode evaluation)
    : state_(state),
      options_(state.plan.options.get()),
      evaluation_(evaluation),
      pruned_search_(state) {
  if (options_ != nullptr && options_->has_after())
    state.top_k.Reset(&options_->after(), /*keep_threshold=*/true);
}

bool TopScoreCollector::NeedsExactMatches() const {
  return options_ != nullptr && options_->match_all();
}

void TopScoreCollector::Collect(const SegmentSearch& search,
                                std::optional<DocumentSet> candidates) {
  if (!candidates) return Evaluate(search);
  SegmentSearch filtered = search;
  std::optional<SegmentBoost> boost;
  if (options_->has_boost())
    filtered.boost = &boost.emplace(options_->boost(), search.segment, state_.lease);
  if (options_->match_all()) return CollectByBoost(filtered, *candidates);
  candidates->Invert();
  filtered.hidden = candidates->ranges().data();
  filtered.has_filter = true;
  Evaluate(filtered);
}

void TopScoreCollector::Evaluate(const SegmentSearch& search) {
  if (evaluation_ == EvaluationMode::kExhaustive) return SearchExhaustively(state_, search);
  pruned_search_.Search(search);
}

void TopScoreCollector::CollectByBoost(const SegmentSearch& search, const DocumentSet& matches) {
  // Most documents tie, and ties are cheap to break only within a segment. A smaller entry is
  // better.
  using Entry = std::tuple<RankKey, uint32_t, uint32_t>;
  std::priority_queue<Entry> best;
  matches.ForEach(state_.lease.meter(), [&](uint32_t document) {
    const RankKey key =
        search.boost == nullptr ? 0 : EncodeRank({.score = search.boost->GetScore(document)});
    if (key < state_.top_k.threshold()) return;
    Row lengths;
    search.segment.ReadLengths(document, state_.lease, lengths);
    const Entry entry{~key, lengths[search.segment.columns().id_rank()], document};
    const bool full = best.size() == state_.top_k.k();
    if ((full && entry > best.top()) ||
        !state_.top_k.IsAfterCursor(key, {search.segment_index, document}))
      return;
    if (full) best.pop();
    best.push(entry);
  });
  for (; !best.empty(); best.pop()) {
    const auto [inverse_key, id_rank, document] = best.top();
    state_.top_k.Add(~inverse_key, {search.segment_index, document}, id_rank);
  }
  state_.top_k.MaybePrune();
}

}  // namespace fieldstone::shard
