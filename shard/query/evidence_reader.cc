#include "shard/query/evidence_reader.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/query/term_label.h"
#include "shard/query/filter.h"

namespace fieldstone::shard {

EvidenceReader::EvidenceReader(SearchState& state, const Schema& schema,
                               const SegmentSearch& search)
    : state_(state),
      schema_(schema),
      search_(search),
      query_(state.plan.query),
      options_(state.plan.options != nullptr ? *state.plan.options
                                             : v1::SearchOptions::default_instance()),
      postings_(query_.terms.size(), kNoPosting) {
  if (options_.has_boost()) boost_.emplace(options_.boost(), search.segment, state.lease);
  for (const SegmentTerm& term : search.terms) {
    std::optional<RangeIndex>& index = indexes_.emplace_back();
    if (!term.record.list.empty())
      index = term.record.list.GetOrBuildIndex(scratch_.emplace_back());
  }
}

fieldstone::v1::DocumentEvidence EvidenceReader::Read(uint32_t document) {
  document_ = document;
  constexpr uint64_t kUnitsPerTerm = 32;
  state_.lease.meter().Charge(kUnitsPerTerm * indexes_.size());
  for (size_t term = 0; term < indexes_.size(); ++term) {
    if (const std::optional<RangeIndex>& index = indexes_[term])
      state_.kernels.locate(*index, &document, 1, &postings_[term]);
  }
  const int fields = schema_.field_count();
  fieldstone::v1::DocumentEvidence evidence;
  evidence.mutable_id()->assign(search_.segment.GetId(document, state_.lease));
  Row lengths;
  search_.segment.ReadLengths(document, state_.lease, lengths);
  evidence.mutable_lengths()->Add(lengths.begin(), lengths.begin() + fields);
  evidence.mutable_tfs()->Reserve(fields * static_cast<int>(query_.scored.size()));
  for (const CompiledQuery::Clause& clause : query_.scored) {
    const Row counts = ReadTermCounts(clause.term);
    evidence.mutable_tfs()->Add(counts.begin(), counts.begin() + fields);
  }
  if (boost_) evidence.set_boost(boost_->GetScore(document));

  const std::optional<int> title = schema_.title_field();
  if (!title || lengths[*title] == 0) return evidence;
  if (TitleContainsQuery(*title)) {
    evidence.set_title_terms(
        lengths[search_.segment.columns().title_terms(query_.title_terms_are_stop_words)]);
  }
  evidence.set_exact_title(
      lengths[*title] == query_.exact_title.size() &&
      MakePhraseMatcher({query_.exact_title}).MatchesInAnyField(1U << *title, 0));
  return evidence;
}

std::string EvidenceReader::FindMismatch() {
  if (!PassesFilter()) return "it does not pass the filter";
  const std::string field_note =
      state_.similarity.AreAllFieldsSearched() ? "" : ", in fields of weight above 0";
  for (const CompiledQuery::Phrase& phrase : query_.required) {
    if (!Matches(phrase))
      return absl::StrCat("it lacks the required ", DescribePhrase(phrase), field_note);
  }
  for (const CompiledQuery::Phrase& phrase : query_.excluded) {
    if (Matches(phrase)) return absl::StrCat("it has the excluded ", DescribePhrase(phrase));
  }
  const auto is_matched = [this](const CompiledQuery::Clause& word) {
    return Matches({{word.term}, word.field});
  };
  if (const auto count = std::ranges::count_if(query_.optional_clauses, is_matched);
      count < options_.minimum_match()) {
    return absl::StrCat("it has ", count, " of the free words, and needs ",
                        options_.minimum_match(), field_note);
  }
  if (options_.match_all() || std::ranges::any_of(query_.scored, is_matched)) return "";
  return query_.scored.empty() ? "the query has no word to look for"
                               : absl::StrCat("it has none of the query's words", field_note);
}

Row EvidenceReader::ReadTermCounts(int term) const {
  Row counts{};
  if (postings_[term] != kNoPosting) search_.terms[term].record.ReadCounts(postings_[term], counts);
  return counts;
}

bool EvidenceReader::TitleContainsQuery(int title) const {
  const int column =
      query_.title_terms_are_stop_words ? title : search_.segment.columns().title_content_flag();
  return !query_.title_terms.empty() && std::ranges::all_of(query_.title_terms, [&](int term) {
    return ReadTermCounts(term)[column] > 0;
  });
}

bool EvidenceReader::Matches(const CompiledQuery::Phrase& phrase) const {
  return MakePhraseMatcher(phrase).Matches(0);
}

bool EvidenceReader::PassesFilter() {
  if (!options_.has_filter()) return true;
  if (!filter_matches_) {
    filter_matches_ = EvaluateFilter(search_.segment, search_.deletions, options_.filter(),
                                     state_.derived_cache, state_.lease);
  }
  return filter_matches_->Contains(document_);
}

PhraseMatcher EvidenceReader::MakePhraseMatcher(const CompiledQuery::Phrase& phrase) const {
  return {state_, search_, phrase.terms, phrase.field, postings_.data(), 1};
}

std::string EvidenceReader::DescribePhrase(const CompiledQuery::Phrase& phrase) const {
  const auto append_term = [this](std::string* out, int term) {
    out->append(FormatTerm(query_, term));
  };
  return absl::StrCat(phrase.terms.size() > 1 ? "phrase '" : "word '",
                      absl::StrJoin(phrase.terms, " ", append_term), "'",
                      phrase.field == kAnyField ? "" : " in " + schema_.fields()[phrase.field]);
}

}  // namespace fieldstone::shard
