#include "common/scoring/evidence.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/limits.h"
#include "fieldstone/v1/relevance.pb.h"

namespace fieldstone {
namespace {

bool IsWellFormed(const v1::Evidence& proto) {
  const int fields = proto.fields_size();
  const auto fits = [&](const v1::DocumentEvidence& document) {
    return document.lengths_size() == fields && document.tfs_size() == fields * proto.terms_size();
  };
  const auto has_known_field = [&](const v1::TermEvidence& term) {
    return term.field().empty() || std::ranges::count(proto.fields(), term.field()) > 0;
  };
  return fields > 0 && fields <= kMaxTextFields && proto.field_lengths_size() == fields &&
         proto.field_documents_size() == fields &&
         std::cmp_less_equal(proto.terms_size(), kMaxQueryTerms) &&
         std::ranges::all_of(proto.terms(), has_known_field) &&
         std::ranges::all_of(proto.documents(), fits);
}

bool MatchesField(int query_field, int field) {
  return query_field == kAnyField || query_field == field;
}

}  // namespace

absl::StatusOr<QueryEvidence> QueryEvidence::FromProto(const v1::Evidence& proto) {
  if (!IsWellFormed(proto)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the evidence has ", proto.fields_size(), " fields and ", proto.terms_size(),
                     " terms: expected 1 to ", kMaxTextFields, " fields, at most ", kMaxQueryTerms,
                     " terms of known fields, one total and document length per field, and one tf "
                     "per term and field"));
  }
  QueryEvidence packed;
  const int fields = proto.fields_size();
  packed.fields_.assign(proto.fields().begin(), proto.fields().end());
  packed.title_terms_ = proto.title_terms();
  packed.totals_.documents = proto.live_documents();
  for (int field = 0; field < fields; ++field) {
    if (absl::EqualsIgnoreCase(proto.fields(field), "title")) packed.title_field_ = field;
    packed.totals_.field_length[field] = proto.field_lengths(field);
    packed.totals_.field_documents[field] = proto.field_documents(field);
  }
  for (const v1::TermEvidence& term : proto.terms()) {
    const auto field = std::ranges::find(packed.fields_, term.field()) - packed.fields_.begin();
    packed.terms_.push_back(
        {term.term(), field < fields ? static_cast<int>(field) : kAnyField, term.df(), term.idf()});
  }
  for (const v1::DocumentEvidence& source_document : proto.documents()) {
    packed.labels_.push_back({source_document.id(), source_document.mismatch()});
    Document& document =
        packed.documents_.emplace_back(Document{.first_occurrence = packed.occurrences_.size(),
                                                .first_count = packed.counts_.size(),
                                                .occurrence_count = 0,
                                                .title_terms = source_document.title_terms(),
                                                .boost = source_document.boost(),
                                                .exact_title = source_document.exact_title()});
    packed.counts_.insert(packed.counts_.end(), source_document.lengths().begin(),
                          source_document.lengths().end());
    // A tf of 0 contributes exactly 0, so omitting it leaves scores bit-identical.
    const uint32_t* tf = source_document.tfs().data();
    for (int term = 0; term < proto.terms_size(); ++term, tf += fields) {
      std::optional<int> matched_field;
      for (int field = 0; field < fields; ++field) {
        if (tf[field] > 0 && MatchesField(packed.terms_[term].field, field))
          matched_field = matched_field ? kAnyField : field;
      }
      if (!matched_field) continue;
      packed.occurrences_.push_back(
          {static_cast<uint16_t>(term), static_cast<int16_t>(*matched_field)});
      packed.counts_.insert(packed.counts_.end(), tf, tf + fields);
      ++document.occurrence_count;
    }
  }
  return packed;
}

bool QueryEvidence::HasTitleRules(const Similarity& similarity) const {
  return title_field_ && similarity.IsFieldSearched(*title_field_);
}

double QueryEvidence::ComputeBonus(const Document& document, const Profile& profile,
                                   const Similarity& similarity) const {
  if (document.title_terms == 0 || !HasTitleRules(similarity)) return 0;
  return ComputeTitleBonus<double>(profile.title_bonus, title_terms_, document.title_terms);
}

Rank QueryEvidence::ComputeRank(const Document& document, const Profile& profile,
                                const Similarity& similarity) const {
  const uint32_t* row = &counts_[document.first_count];
  Similarity::Norms norms;
  similarity.ComputeNorms(row, norms.data());
  double score = 0;
  for (const auto [term, field] :
       std::span(occurrences_).subspan(document.first_occurrence, document.occurrence_count)) {
    row += fields_.size();
    score += similarity.ComputeTermWeight(terms_[term].idf) *
             similarity.ComputeImpact(row, field, norms.data());
  }
  return {
      .exact_title = document.exact_title && profile.exact_title_first && HasTitleRules(similarity),
      .score = score + ComputeBonus(document, profile, similarity) + document.boost};
}

void QueryEvidence::Score(const Profile& profile, std::span<Rank> ranks) const {
  const Similarity similarity(profile, totals_);
  for (size_t i = 0; i < documents_.size(); ++i)
    ranks[i] = ComputeRank(documents_[i], profile, similarity);
}

v1::Explanation QueryEvidence::Explain(const Profile& profile, size_t document) const {
  const Similarity similarity(profile, totals_);
  const Document& source_document = documents_[document];
  const Rank rank = ComputeRank(source_document, profile, similarity);
  v1::Explanation explanation;
  explanation.set_score(rank.score);
  explanation.set_exact_title(rank.exact_title);
  explanation.set_mismatch(mismatch(document));
  explanation.set_title_bonus(ComputeBonus(source_document, profile, similarity));
  explanation.set_boost(source_document.boost);
  explanation.set_documents(static_cast<double>(totals_.documents));

  static constexpr std::array<uint32_t, kMaxTextFields> kAbsent{};
  const uint32_t* const lengths = &counts_[source_document.first_count];
  Similarity::Norms norms;
  similarity.ComputeNorms(lengths, norms.data());
  size_t occurrence_index = 0;
  for (size_t term_index = 0; term_index < terms_.size(); ++term_index) {
    const Term& term = terms_[term_index];
    const bool occurs =
        occurrence_index < source_document.occurrence_count &&
        occurrences_[source_document.first_occurrence + occurrence_index].term == term_index;
    const uint32_t* const tf =
        occurs ? lengths + (++occurrence_index * fields_.size()) : kAbsent.data();
    v1::TermExplanation& row = *explanation.add_terms();
    row.set_term(term.text);
    if (term.field != kAnyField) row.set_field(fields_[term.field]);
    row.set_df(static_cast<double>(term.df));
    row.set_idf(term.idf);
    row.set_saturation(similarity.ComputeImpact(tf, term.field, norms.data()));
    row.set_contribution(similarity.ComputeTermWeight(term.idf) * row.saturation());
    row.set_weighted_tf(0);

    double shares = 0;
    for (int field = 0; field < std::ssize(fields_); ++field) {
      if (!MatchesField(term.field, field) || !similarity.IsFieldSearched(field)) continue;
      const Similarity::FieldContribution part = similarity.ExplainField(lengths, tf, field);
      v1::FieldExplanation& cell = *row.add_fields();
      cell.set_field(fields_[field]);
      cell.set_tf(tf[field]);
      cell.set_length(lengths[field]);
      cell.set_average_length(Similarity::ComputeAverageLength(totals_, field));
      cell.set_weight(part.weight);
      cell.set_norm(part.norm);
      cell.set_weighted_tf(part.weighted_tf);
      cell.set_contribution(part.share);
      row.set_weighted_tf(row.weighted_tf() + part.weighted_tf);
      shares += part.share;
    }
    for (v1::FieldExplanation& cell : *row.mutable_fields()) {
      if (shares > 0) cell.set_contribution(row.contribution() * (cell.contribution() / shares));
    }
  }
  return explanation;
}

}  // namespace fieldstone
