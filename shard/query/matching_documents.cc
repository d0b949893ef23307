#include "shard/query/matching_documents.h"

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "fieldstone/shard/v1/plan.pb.h"
#include "shard/query/derived_impacts.h"
#include "shard/query/document_scorer.h"

namespace fieldstone::shard {
namespace {

// Adds the documents in which the clause scores.
void AddMatchingDocuments(SearchState& state, const SegmentSearch& search,
                          CompiledQuery::Clause clause, DocumentSet& matching) {
  const TermRecord& record = search.terms[clause.term].record;
  if (record.list.empty() || !state.ChargeWork(record.list.size() / 8)) return;
  if (clause.field == kAnyField && state.similarity.AreAllFieldsSearched())
    return matching.Add(record.list);
  matching.Add(DeriveImpacts(search.segment, record, state.plan.profile, clause.field,
                             state.derived_cache, state.lease)
                   ->list);
}

DocumentSet FindMatchingDocuments(SearchState& state, const SegmentSearch& search,
                                  CompiledQuery::Clause clause) {
  DocumentSet matching(search.segment);
  state.lease.meter().Charge(matching.ranges().size());
  AddMatchingDocuments(state, search, clause, matching);
  return matching;
}

void RetainMinimumMatch(SearchState& state, const SegmentSearch& search, uint32_t minimum_match,
                        DocumentSet& documents) {
  // A bit-sliced counter of matched clauses: one set per binary digit.
  std::vector<DocumentSet> count_bits(std::bit_width(state.plan.query.optional_clauses.size()),
                                      DocumentSet(search.segment));
  for (const CompiledQuery::Clause& clause : state.plan.query.optional_clauses) {
    if (!state.ChargeWork(count_bits.size() * documents.ranges().size())) return;
    DocumentSet carry = FindMatchingDocuments(state, search, clause);
    for (DocumentSet& count_bit : count_bits) {
      for (size_t range = 0; range < carry.ranges().size(); ++range) {
        count_bit.ranges()[range] ^= carry.ranges()[range];
        carry.ranges()[range] &= ~count_bit.ranges()[range];
      }
    }
  }
  DocumentSet at_least_minimum = DocumentSet::All(search.segment);
  for (size_t index = 0; index < count_bits.size(); ++index) {
    if (((minimum_match >> index) & 1) != 0) {
      at_least_minimum.IntersectWith(count_bits[index].ranges().data());
    } else {
      at_least_minimum.Add(count_bits[index].ranges().data());
    }
  }
  documents.IntersectWith(at_least_minimum.ranges().data());
}

}  // namespace

void RetainTermMatches(SearchState& state, const SegmentSearch& search, DocumentSet& documents) {
  const CompiledQuery& query = state.plan.query;
  const v1::SearchOptions& options = *state.plan.options;
  if (options.minimum_match() > 0) {
    RetainMinimumMatch(state, search, options.minimum_match(), documents);
  } else if (query.required.empty() && !options.match_all()) {
    DocumentSet any(search.segment);
    for (const CompiledQuery::Clause& clause : query.scored)
      AddMatchingDocuments(state, search, clause, any);
    documents.IntersectWith(any.ranges().data());
  }
  for (const CompiledQuery::Phrase& phrase : query.required) {
    for (const int term : phrase.terms)
      documents.IntersectWith(
          FindMatchingDocuments(state, search, {term, phrase.field}).ranges().data());
  }
  for (const CompiledQuery::Phrase& phrase : query.excluded) {
    if (phrase.terms.size() > 1) continue;
    documents.Remove(
        FindMatchingDocuments(state, search, {phrase.terms[0], phrase.field}).ranges().data());
  }
}

void RetainPhraseMatches(SearchState& state, const SegmentSearch& search, DocumentSet& documents) {
  if (!state.plan.query.HasPhrases()) return;
  for (const std::string& gram : state.common_grams) {
    if (!state.ChargeWork(documents.ranges().size())) return;
    DocumentSet matching(search.segment);
    matching.Add(search.FindCommonGram(gram, state.lease));
    documents.IntersectWith(matching.ranges().data());
  }
  DocumentScorer scorer(state, search);
  std::deque<std::string> scratch;
  std::vector<RangeIndex> indexes;
  for (const int term : scorer.terms())
    indexes.push_back(search.terms[term].record.list.GetOrBuildIndex(scratch.emplace_back()));
  std::vector<uint32_t> batch;
  const auto verify = [&] {
    for (size_t i = 0; i < indexes.size(); ++i) {
      state.kernels.locate(indexes[i], batch.data(), batch.size(),
                           scorer.postings(scorer.terms()[i]));
    }
    for (size_t index = 0; index < batch.size(); ++index) {
      if (!scorer.SatisfiesConstraints(index)) documents.Remove(batch[index]);
    }
    batch.clear();
  };
  documents.ForEach(state.lease.meter(), [&](uint32_t document) {
    batch.push_back(document);
    if (batch.size() == DocumentScorer::kBatchSize &&
        state.ChargeWork(indexes.size() * batch.size()))
      verify();
    if (batch.size() == DocumentScorer::kBatchSize) batch.clear();
  });
  if (state.ChargeWork()) verify();
}

}  // namespace fieldstone::shard
