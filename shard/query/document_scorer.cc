#include "shard/query/document_scorer.h"

#include <algorithm>
#include <bitset>
#include <utility>

#include "shard/query/boost.h"

namespace fieldstone::shard {

DocumentScorer::DocumentScorer(SearchState& state, const SegmentSearch& search)
    : state_(state),
      search_(search),
      query_(state.plan.query),
      postings_(query_.terms.size() * kBatchSize, kNoPosting) {
  const auto get_record = [&](int term) -> const TermRecord& { return search.terms[term].record; };
  const bool bonus_possible =
      state.title_field && std::ranges::none_of(query_.title_terms, [&](int term) {
        return get_record(term).title_list.empty();
      });
  PerTerm<bool> is_title_term(query_.terms.size(), false);
  for (const int term : query_.title_terms) is_title_term[term] = bonus_possible;

  PerTerm<bool> is_needed(query_.terms.size(), state.plan.profile.exact_title_first);
  for (const auto& [term, field] : query_.scored) {
    const TermRecord& record = get_record(term);
    if (record.list.empty()) continue;
    is_needed[term] = true;
    clauses_.push_back({record.rows, record.layout, postings(term), state.term_weights[term], field,
                        std::exchange(is_title_term[term], false)});
  }
  for (const CompiledQuery::Phrase& phrase : query_.excluded) {
    for (const int term : phrase.terms) is_needed[term] = true;
  }
  for (int term = 0; term < std::ssize(is_needed); ++term) {
    if (is_needed[term] && !get_record(term).list.empty()) terms_.push_back(term);
  }

  const RowColumns columns = search.segment.columns();
  const bool stop_words = query_.title_terms_are_stop_words;
  task_ = {
      .similarity = &state.similarity,
      .lengths = search.segment.length_rows(),
      .id_rank_column = columns.id_rank(),
      .clauses = clauses_.data(),
      .clauses_end = clauses_.data() + clauses_.size(),
      .title_terms = bonus_possible ? static_cast<double>(query_.title_terms.size()) : 0,
      .title_bonus = state.plan.profile.title_bonus,
      .in_title_column = stop_words ? state.title_field.value_or(0) : columns.title_content_flag(),
      .title_terms_column = columns.title_terms(stop_words)};
}

void DocumentScorer::Score(std::span<const uint32_t> documents, TitleFilter title_filter) {
  // While the threshold is zero, every document needs its phrases checked and few match, so that is
  // done before scoring.
  const bool has_phrases = !query_.required.empty() || !query_.excluded.empty();
  const bool phrases_first = has_phrases && state_.top_k.threshold() == 0;
  std::bitset<kBatchSize> is_satisfied;
  if (phrases_first) {
    for (const PhraseMatcher& phrase : GetPhraseMatchers()) phrase.Prefetch(documents.size());
    for (size_t i = 0; i < documents.size(); ++i) is_satisfied[i] = SatisfiesConstraints(i);
    if (is_satisfied.none()) return;
  }

  ScoringBatch batch;
  for (size_t i = 0; i < documents.size(); ++i) {
    batch.lengths[i] = search_.segment.GetLengthRow(documents[i], state_.lease);
    __builtin_prefetch(batch.lengths[i]);
  }
  for (const ScoredClause& clause : clauses_) {
    for (const uint32_t posting : std::span(clause.postings, documents.size())) {
      // kNoPosting is -1 as a signed number. Prefetching that row is harmless, and avoids a branch.
      __builtin_prefetch(clause.rows + static_cast<int32_t>(posting) *
                                           static_cast<ptrdiff_t>(clause.layout.row_bytes()));
    }
  }
  state_.kernels.score(task_, documents.size(), batch);
  state_.documents_scored += documents.size();

  const bool exact_titles_first = state_.title_field && state_.plan.profile.exact_title_first;
  for (size_t i = 0; i < documents.size(); ++i) {
    if (batch.scores[i] == 0) continue;
    if (search_.boost != nullptr) batch.scores[i] += search_.boost->GetScore(documents[i]);
    const Rank rank{exact_titles_first && HasExactTitle(documents[i], i), batch.scores[i]};
    const TitleFilter rejecting_filter =
        rank.exact_title ? TitleFilter::kOtherTitles : TitleFilter::kExactTitles;
    if (EncodeRank(rank) < state_.top_k.threshold() || title_filter == rejecting_filter) continue;
    if (!state_.top_k.IsAfterCursor(EncodeRank(rank), {search_.segment_index, documents[i]}))
      continue;
    if (has_phrases && !(phrases_first ? is_satisfied[i] : SatisfiesConstraints(i))) continue;
    state_.top_k.Add(EncodeRank(rank), {search_.segment_index, documents[i]},
                     static_cast<uint32_t>(batch.id_ranks[i]));
  }
  state_.top_k.MaybePrune();
}

bool DocumentScorer::HasExactTitle(uint32_t document, size_t batch_index) {
  const int title = state_.title_field.value_or(0);
  Row lengths;
  search_.segment.ReadLengths(document, state_.lease, lengths);
  if (lengths[title] != query_.exact_title.size()) return false;
  if (!exact_title_) exact_title_.emplace(MakePhraseMatcher(query_.exact_title, title));
  return exact_title_->Matches(batch_index);
}

PhraseMatcher DocumentScorer::MakePhraseMatcher(std::span<const int> terms, int field) const {
  return {state_, search_, terms, field, postings_.data(), kBatchSize};
}

std::span<const PhraseMatcher> DocumentScorer::GetPhraseMatchers() {
  if (phrases_.empty()) {
    phrases_.reserve(query_.required.size() + query_.excluded.size());
    const auto add_distinct = [this](const std::vector<CompiledQuery::Phrase>& phrases) {
      for (auto phrase = phrases.begin(); phrase != phrases.end(); ++phrase) {
        if (phrase->terms.size() == 1 || std::find(phrases.begin(), phrase, *phrase) == phrase)
          phrases_.push_back(MakePhraseMatcher(phrase->terms, phrase->field));
      }
    };
    add_distinct(query_.required);
    required_count_ = phrases_.size();
    add_distinct(query_.excluded);
  }
  return phrases_;
}

bool DocumentScorer::SatisfiesConstraints(size_t batch_index) {
  const std::span<const PhraseMatcher> phrases = GetPhraseMatchers();
  for (size_t i = 0; i < phrases.size(); ++i) {
    if (phrases[i].Matches(batch_index) != (i < required_count_)) return false;
  }
  return true;
}

}  // namespace fieldstone::shard
