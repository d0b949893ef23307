#include "tools/static_export/list_scorer.h"

#include <algorithm>
#include <utility>

#include "common/query/compiled_query.h"
#include "common/scoring/statistics.h"

namespace fieldstone::static_search {

ListScorer::ListScorer(const Corpus& corpus, const Profile& profile,
                       std::span<const uint32_t> documents_by_id)
    : corpus_(corpus),
      similarity_(profile, corpus.totals()),
      has_title_bonus_(profile.title_bonus > 0),
      documents_by_id_(documents_by_id),
      title_field_(corpus.schema().title_field()),
      export_numbers_(documents_by_id.size()),
      accumulators_(documents_by_id.size()) {
  if (title_field_ && !similarity_.IsFieldSearched(*title_field_)) title_field_.reset();
  for (uint32_t export_number = 0; export_number < documents_by_id.size(); ++export_number) {
    export_numbers_[documents_by_id[export_number]] = export_number;
  }
}

template <typename Visit>
void ListScorer::ForEachPosting(PostingSource source, Visit visit) const {
  const std::span<const Corpus::Posting> postings = corpus_.postings(source.term);
  if (source.word == PostingSource::kAllWords) {
    std::ranges::for_each(postings, visit);
  } else {
    for (const uint32_t index : corpus_.word_posting_indexes(source.word)) visit(postings[index]);
  }
}

ImpactList ListScorer::Score(std::span<const PostingSource> sources, std::optional<uint64_t> df) {
  std::vector<uint32_t> matches;
  for (const PostingSource source : sources) {
    ForEachPosting(source, [&](Corpus::Posting posting) {
      const uint32_t export_number = export_numbers_[posting.document];
      Accumulator& accumulator = accumulators_[export_number];
      if (!accumulator.term) matches.push_back(export_number);
      if (std::exchange(accumulator.term, source.term) != source.term) {
        accumulator.counts += corpus_.counts(posting);
      }
    });
  }
  std::ranges::sort(matches);

  ImpactList list;
  list.weight = similarity_.ComputeTermWeight(
      ComputeIdf(corpus_.totals().documents, df.value_or(matches.size())));
  for (const uint32_t export_number : matches) {
    const PostingImpact impact =
        ComputePostingImpact(std::exchange(accumulators_[export_number], {}).counts,
                             corpus_.documents()[documents_by_id_[export_number]]);
    if (impact.impact == 0) continue;
    list.documents.push_back(export_number);
    list.impacts.push_back(impact);
  }
  return list;
}

PostingImpact ListScorer::ComputePostingImpact(const Corpus::Counts& counts,
                                               const Corpus::Document& document) const {
  Similarity::Norms norms{};
  similarity_.ComputeNorms(document.lengths.data(), norms.data());
  PostingImpact impact{similarity_.ComputeImpact(counts.tf.data(), kAnyField, norms.data())};
  if (has_title_bonus_ && title_field_ && counts.tf[*title_field_] > 0) {
    impact.title_terms = document.title_terms;
    if (counts.title_content) impact.title_content_terms = document.title_content_terms;
  }
  return impact;
}

bool ListScorer::Matches(std::span<const PostingSource> sources) const {
  if (similarity_.AreAllFieldsSearched()) return !sources.empty();
  bool matches = false;
  for (const PostingSource source : sources) {
    ForEachPosting(source, [&](Corpus::Posting posting) {
      for (int field = 0; field < similarity_.field_count() && !matches; ++field) {
        matches = similarity_.IsFieldSearched(field) && corpus_.counts(posting).tf[field] > 0;
      }
    });
    if (matches) break;
  }
  return matches;
}

}  // namespace fieldstone::static_search
