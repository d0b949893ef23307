#pragma once

// Kernels::score, written once over the compiler's vector types. See kernel_loops.h for what it
// may call.

#include "common/scoring/similarity.h"
#include "shard/segment/kernels/kernels.h"
#include "shard/segment/packed_rows.h"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fieldstone::shard::kernel_loops {

// Reads a row for each lane into a vector for each column.
template <typename Reals, typename Words>
FIELDSTONE_INLINE void Unpack(const PackedRows& layout, const char* const* rows, Reals* columns) {
  // The mantissa of 2^52 has a unit of 1, so an OR and a subtraction convert an integer to a
  // double.
  constexpr double kTwoToThe52 = 0x1p52;
  constexpr uint64_t kTwoToThe52Bits = 0x433ULL << 52;
  layout.ForEachColumn<Words>(
      [rows](uint32_t byte, Words& words) {
        for (size_t lane = 0; lane < sizeof(Words) / sizeof(uint64_t); ++lane) {
          words[lane] = Load<uint64_t>(rows[lane] + byte);
        }
      },
      [&columns](const Words& values) {
        *columns++ = __builtin_bit_cast(Reals, values | kTwoToThe52Bits) - kTwoToThe52;
      });
}

// Each document has a lane. A lane rounds as a scalar would, so the width does not change a score.
template <typename Bounds>
[[gnu::flatten]] void Score(const ScoringTask& task, size_t count, ScoringBatch& batch) {
  using Reals = typename Bounds::Reals;
  using Words = typename Bounds::Words;
  constexpr size_t kLanes = sizeof(Reals) / sizeof(double);
  const Similarity& similarity = *task.similarity;

  for (size_t first = 0; first < count; first += kLanes) {
    const char* rows[kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) {
      rows[lane] = first + lane < count ? batch.lengths[first + lane] : kZeros;
    }
    Reals lengths[kMaxColumns];
    Unpack<Reals, Words>(task.lengths, rows, lengths);
    Reals norms[kMaxTextFields];
    similarity.ComputeNorms(lengths, norms);

    Reals scores{};
    Reals terms_in_title{};
    for (const ScoredClause* clause = task.clauses; clause != task.clauses_end; ++clause) {
      uint32_t present = 0;
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const uint32_t posting = clause->postings[first + lane];
        const bool found =
            static_cast<int>(posting != kNoPosting) & static_cast<int>(first + lane < count);
        rows[lane] = found ? clause->rows + posting * clause->layout.row_bytes() : kZeros;
        present |= static_cast<uint32_t>(found);
      }
      if (present == 0) continue;
      Reals counts[kMaxColumns];
      Unpack<Reals, Words>(clause->layout, rows, counts);
      scores += clause->weight * similarity.ComputeImpact(counts, clause->field, norms);
      if (clause->title_term)
        terms_in_title += counts[task.in_title_column] > 0 ? Reals{} + 1 : Reals{};
    }
    if (task.title_terms > 0) {
      const Reals bonus =
          ComputeTitleBonus(task.title_bonus, task.title_terms, lengths[task.title_terms_column]);
      scores += terms_in_title == task.title_terms ? bonus : Reals{};
    }
    __builtin_memcpy(&batch.scores[first], &scores, sizeof(Reals));
    __builtin_memcpy(&batch.id_ranks[first], &lengths[task.id_rank_column], sizeof(Reals));
  }
}

}  // namespace fieldstone::shard::kernel_loops
// NOLINTEND(modernize-avoid-c-arrays)
