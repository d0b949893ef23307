#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "shard/query/phrase_matcher.h"
#include "shard/query/segment_search.h"
#include "shard/segment/kernels/kernels.h"

namespace fieldstone::shard {

// Matches and exactly scores batches of documents from one segment, and adds them to
// SearchState::top_k. Every evaluator scores through this class, so evaluators differ only in which
// documents they score. Not thread-safe.
class DocumentScorer {
 public:
  // Documents are scored this many at a time, so that their cache misses overlap.
  static constexpr size_t kBatchSize = ScoringBatch::kDocuments;

  // Which documents Score() collects, by whether their title is an exact match.
  enum class TitleFilter : uint8_t { kAll, kExactTitles, kOtherTitles };

  DocumentScorer(SearchState& state, const SegmentSearch& search);

  // The query terms that occur in the segment, excluding dropped stop words.
  const PerTerm<int>& terms() const { return terms_; }

  // Returns the array in which the caller stores, for each document of the next batch, its posting
  // index for `term`, or kNoPosting. `term` must be in terms().
  uint32_t* postings(int term) { return &postings_[term * kBatchSize]; }

  // Adds to the top-k queue those of `documents` that match and reach the threshold. All must be
  // live.
  void Score(std::span<const uint32_t> documents, TitleFilter title_filter);

  // Returns whether the document at `batch_index` matches every required phrase and no excluded
  // one.
  bool SatisfiesConstraints(size_t batch_index);

 private:
  bool HasExactTitle(uint32_t document, size_t batch_index);
  std::span<const PhraseMatcher> GetPhraseMatchers();
  PhraseMatcher MakePhraseMatcher(std::span<const int> terms, int field) const;

  SearchState& state_;
  const SegmentSearch& search_;
  const CompiledQuery& query_;
  PerTerm<int> terms_;
  absl::InlinedVector<uint32_t, 8 * kBatchSize> postings_;
  PerTerm<ScoredClause> clauses_;
  ScoringTask task_;
  // Built on first use: the required phrases, then the excluded ones.
  std::vector<PhraseMatcher> phrases_;
  size_t required_count_ = 0;
  std::optional<PhraseMatcher> exact_title_;
};

}  // namespace fieldstone::shard
