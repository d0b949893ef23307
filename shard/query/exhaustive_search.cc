#include "shard/query/exhaustive_search.h"

#include <algorithm>
#include <vector>

#include "shard/query/document_scorer.h"

namespace fieldstone::shard {

void SearchExhaustively(SearchState& state, const SegmentSearch& search) {
  struct Cursor {
    // Ends with kNoPosting.
    std::vector<uint32_t> documents;
    uint32_t next = 0;
    uint32_t* postings;
  };

  DocumentScorer scorer(state, search);
  std::vector<Cursor> cursors;
  for (const int term : scorer.terms()) {
    const ImpactList& list = search.terms[term].record.list;
    if (!state.ChargeWork(list.size())) return;
    Cursor& cursor = cursors.emplace_back(Cursor{.postings = scorer.postings(term)});
    cursor.documents.reserve(list.size() + 1);
    list.ForEach([&](uint32_t document, uint8_t) { cursor.documents.push_back(document); });
    cursor.documents.push_back(kNoPosting);
  }

  std::vector<uint32_t> batch;
  do {
    batch.clear();
    while (batch.size() < DocumentScorer::kBatchSize) {
      uint32_t document = kNoPosting;
      for (const Cursor& cursor : cursors)
        document = std::min(document, cursor.documents[cursor.next]);
      if (document == kNoPosting) break;
      if (!state.lease.meter().Charge(cursors.size())) return;
      for (Cursor& cursor : cursors) {
        const bool is_on_document = cursor.documents[cursor.next] == document;
        cursor.postings[batch.size()] = is_on_document ? cursor.next++ : kNoPosting;
      }
      if (!search.IsHidden(document)) batch.push_back(document);
    }
    scorer.Score(batch, DocumentScorer::TitleFilter::kAll);
  } while (!batch.empty() && state.ChargeWork());
}

}  // namespace fieldstone::shard
