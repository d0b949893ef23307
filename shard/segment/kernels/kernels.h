#pragma once

#include <cstddef>
#include <cstdint>

#include "common/scoring/similarity.h"
#include "shard/segment/packed_rows.h"
#include "shard/segment/range_index.h"

namespace fieldstone::shard {

// A postings list's contribution to a query's score upper bounds, which are 16-bit integers.
struct WeightedList {
  RangeIndex index;
  // An impact byte adds impact * scale / 256, rounded down, and then `offset`.
  uint16_t scale;
  uint16_t offset;
  bool required;
  bool excluded;
};

// A score bound in the high 16 bits and the index of a block, range or document in the low 16, so
// that candidates compare by bound.
using Candidate = uint32_t;

// Kernels may write this many items past the candidates that they return.
inline constexpr size_t kCandidatePadding = 16;

// A batch of documents to score exactly.
struct ScoringBatch {
  static constexpr size_t kDocuments = 32;

  // Each document's row in the segment's table of lengths.
  const char* lengths[kDocuments];
  // The results. A score includes the title bonus, and is 0 if no clause matches.
  double scores[kDocuments];
  double id_ranks[kDocuments];
};
// NOLINTEND(modernize-avoid-c-arrays)

// One scoring clause of a query, bound to one segment.
struct ScoredClause {
  // The term's rows of counts, and its posting index or kNoPosting for each document of the batch.
  const char* rows;
  PackedRows layout;
  const uint32_t* postings;
  double weight;
  int field;
  // Set in one clause of each term that a title must contain to get the title bonus.
  bool title_term;
};

// How one query scores the documents of one segment.
struct ScoringTask {
  const Similarity* similarity;
  PackedRows lengths;
  int id_rank_column;
  // In the order of the query.
  const ScoredClause* clauses;
  const ScoredClause* clauses_end;

  // The number of terms that a title must contain for the bonus, or 0 if there is no bonus.
  double title_terms;
  double title_bonus;
  // Column numbers in a posting's counts and in a document's lengths, respectively.
  int in_title_column;
  int title_terms_column;
};

// The inner loops of evaluation, for one instruction set. All give the same results.
// A `threshold` is at least 1.
struct Kernels {
  static constexpr size_t kMaxRanges = 1024;

  const char* name;

  // Writes the ranges that may hold a match whose bound reaches `threshold`, and returns how many.
  size_t (*bound_ranges)(const WeightedList* lists, size_t list_count, uint32_t blocks,
                         uint16_t threshold, Candidate* out);

  // Like `bound_ranges`, for the documents of at most kMaxRanges `ranges`. Skips those in
  // `deleted`, a bitmap per range that may be null. A document's index is its offset in its range
  // plus 64 times the range's index in `ranges`.
  size_t (*bound_documents)(const WeightedList* lists, size_t list_count, const Candidate* ranges,
                            size_t range_count, const uint64_t* deleted, uint16_t threshold,
                            Candidate* out);

  // Writes the index of each document's posting, or kNoPosting.
  void (*locate)(const RangeIndex& index, const uint32_t* documents, size_t count,
                 uint32_t* postings);

  // Scores the first `count` documents of `batch`.
  void (*score)(const ScoringTask& task, size_t count, ScoringBatch& batch);

  size_t (*count_at_least)(const Candidate* candidates, size_t count, Candidate cutoff);

  // Moves the candidates that are at least `cutoff` to `extracted`, and returns their number. Keeps
  // the others that are at least `floor`, and updates `count`.
  size_t (*extract_at_least)(Candidate* candidates, size_t* count, Candidate cutoff,
                             Candidate floor, Candidate* extracted);
};

extern const Kernels kPortableKernels;
#ifdef __x86_64__
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;
#endif

}  // namespace fieldstone::shard
