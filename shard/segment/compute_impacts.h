#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "common/scoring/similarity.h"
#include "shard/segment/impact_list.h"
#include "shard/segment/kernels/kernel_dispatch.h"
#include "shard/segment/packed_rows.h"
#include "shard/segment/postings.h"

namespace fieldstone::shard {

// A term's doc ids, with a packed row of counts for each. kReadPadding bytes follow the rows.
struct PackedPostings {
  std::span<const uint32_t> documents;
  PackedRows layout;
  const char* rows;
};

// An accessor for a segment's field lengths: get_row(doc_id) returns a row in `layout`.
template <typename GetRow>
struct LengthTable {
  PackedRows layout;
  GetRow get_row;
};
template <typename GetRow>
LengthTable(PackedRows, GetRow) -> LengthTable<GetRow>;

// Replaces `impacts` with the quantized impact of each posting in `field`, which may be kAnyField.
// A posting that scores 0 gets `unscored_impact`.
template <typename GetRow>
void ComputeImpacts(const Similarity& similarity, const PackedPostings& postings,
                    const LengthTable<GetRow>& lengths, int field, uint8_t unscored_impact,
                    std::vector<uint8_t>& impacts) {
  constexpr size_t kBatch = ScoringBatch::kDocuments;
  static constexpr auto kIdentity = [] {
    std::array<uint32_t, kBatch> numbers{};
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  ScoredClause clause{
      .layout = postings.layout, .postings = kIdentity.data(), .weight = 1, .field = field};
  const ScoringTask task{.similarity = &similarity,
                         .lengths = lengths.layout,
                         .clauses = &clause,
                         .clauses_end = &clause + 1};
  const Kernels& kernels = GetDefaultKernels();
  const double max_impact = similarity.max_impact();

  impacts.resize(postings.documents.size());
  uint8_t* impact = impacts.data();
  ScoringBatch batch;
  for (size_t first = 0; first < impacts.size(); first += kBatch) {
    const size_t count = std::min(kBatch, impacts.size() - first);
    for (size_t i = 0; i < count; ++i) {
      batch.lengths[i] = lengths.get_row(postings.documents[first + i]);
      __builtin_prefetch(batch.lengths[i]);
    }
    clause.rows = postings.rows + first * postings.layout.row_bytes();
    kernels.score(task, count, batch);
    for (const double score : std::span(batch.scores, count))
      *impact++ = score > 0 ? QuantizeImpact(score / max_impact) : unscored_impact;
  }
}

// Replaces `titles` with the term's title list. `title_field` is -1 if there is none.
template <typename GetRow>
void ComputeTitleImpacts(RowColumns columns, int title_field, const PackedPostings& postings,
                         const LengthTable<GetRow>& lengths, Impacts& titles) {
  titles.Clear();
  if (title_field < 0 || postings.layout.widths()[title_field] == 0) return;
  const PackedRows::BitField in_title = postings.layout.GetBitField(title_field);
  const PackedRows::BitField as_content = postings.layout.GetBitField(columns.title_content_flag());
  const PackedRows::BitField content_terms = lengths.layout.GetBitField(columns.title_terms(false));
  const PackedRows::BitField all_terms = lengths.layout.GetBitField(columns.title_terms(true));
  const char* row = postings.rows;
  for (const uint32_t doc_id : postings.documents) {
    if (in_title.Read(row) > 0) {
      const PackedRows::BitField terms = as_content.Read(row) > 0 ? content_terms : all_terms;
      const auto count = static_cast<double>(terms.Read(lengths.get_row(doc_id)));
      titles.Add(doc_id, QuantizeImpact(1 / std::max(count, 1.0)));
    }
    row += postings.layout.row_bytes();
  }
}

}  // namespace fieldstone::shard
