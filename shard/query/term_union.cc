#include "shard/query/term_union.h"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "common/base/hash.h"
#include "shard/query/derived_impacts.h"
#include "shard/query/document_set.h"
#include "shard/query/union_sources.h"
#include "shard/segment/record_encoder.h"

namespace fieldstone::shard {
namespace {

using UnionSources = std::span<const UnionSource>;

// Returns bit widths that no summed count can overflow. A count is at most twice the length of its
// field, because a position has one word and at most one CJK bigram.
std::string ComputeSumWidths(const Segment& segment, int title_field, UnionSources sources) {
  const RowColumns columns = segment.columns();
  std::array<uint64_t, kMaxColumns> max_sums{};
  for (const UnionSource& source : sources) {
    uint64_t* max_sum = max_sums.data();
    for (const char width : source.record.layout.widths()) *max_sum++ += (uint64_t{1} << width) - 1;
  }
  std::string widths(columns.posting_column_count(), '\0');
  for (int column = 0; column < columns.posting_column_count(); ++column) {
    const int field = column == columns.title_content_flag() ? title_field : column;
    if (field < 0) continue;
    const int max_width = std::min(segment.length_rows().widths()[field] + 1, 32);
    widths[column] = static_cast<char>(std::min<int>(std::bit_width(max_sums[column]), max_width));
  }
  return widths;
}

// Computes the documents of a union, and for each a packed row of its sources' summed counts.
class PostingsAccumulator {
 public:
  PostingsAccumulator(const Segment& segment, const PackedRows& layout)
      : layout_(layout), document_set_(segment) {}

  // Returns false if `meter` interrupts it.
  FIELDSTONE_POPCNT_CLONES bool Accumulate(UnionSources sources, WorkMeter& meter) {
    const auto charge = [&meter](const UnionSource& source) {
      constexpr uint64_t kUnitsPerSource = 32;
      return meter.Charge(kUnitsPerSource + source.record.list.size());
    };
    for (const UnionSource& source : sources) {
      if (!charge(source)) return false;
      MarkDocuments(source);
    }
    documents_.reserve(document_set_.Count());
    first_rows_.reserve(document_set_.ranges().size());
    uint32_t row = 0;
    for (const uint64_t bits : document_set_.ranges()) {
      first_rows_.push_back(row);
      row += std::popcount(bits);
    }
    document_set_.ForEach([this](uint32_t document) { documents_.push_back(document); });
    // An unselected posting adds 0, possibly to the row after the last.
    rows_.resize((documents_.size() + 1) * layout_.row_bytes() + kReadPadding);
    for (const UnionSource& source : sources) {
      if (!charge(source)) return false;
      AddCounts(source);
    }
    return meter.Charge(documents_.size());
  }

  PackedPostings postings() const { return {documents_, layout_, rows_.data()}; }

 private:
  // One column of a source, and the shift of its counts within a 64-bit word of the summed row.
  struct ColumnShift {
    PackedRows::BitField from;
    uint32_t shift;
  };

  void MarkDocuments(const UnionSource& source) {
    if (source.selected.empty()) return document_set_.Add(source.record.list);
    const uint8_t* selected = source.selected.data();
    for (const uint32_t document : source.record.list.DecodeDocuments(scratch_))
      document_set_.ranges()[document / kFanOut] |= uint64_t{*selected++} << document % kFanOut;
  }

  // Columns that fit in one 64-bit word are added together, and most rows are one word.
  void AddCounts(const UnionSource& source) {
    const std::span documents = source.record.list.DecodeDocuments(scratch_);
    absl::InlinedVector<ColumnShift, kMaxColumns> shifts;
    uint32_t byte = 0;
    for (int column = 0; column < std::ssize(layout_.widths()); ++column) {
      if (source.record.layout.widths()[column] == 0) continue;
      const PackedRows::BitField to = layout_.GetBitField(column);
      if (to.bit + to.width >= 8 * byte + 64) {
        AddToWords(source, documents, shifts, byte);
        shifts.clear();
        byte = to.bit / 8;
      }
      shifts.push_back({source.record.layout.GetBitField(column), to.bit - 8 * byte});
    }
    AddToWords(source, documents, shifts, byte);
  }

  void AddToWords(const UnionSource& source, std::span<const uint32_t> documents,
                  std::span<const ColumnShift> shifts, uint32_t byte) {
    // Copies, which the stores below cannot alias.
    const uint64_t* const ranges = document_set_.ranges().data();
    const uint32_t* const first_rows = first_rows_.data();
    char* const words = rows_.data() + byte;
    const size_t sum_bytes = layout_.row_bytes();
    const size_t source_bytes = source.record.layout.row_bytes();
    // Works in chunks, so that prefetching the summed rows overlaps with reading the counts.
    constexpr size_t kChunkSize = 64;
    std::array<char*, kChunkSize> targets;
    std::array<uint64_t, kChunkSize> counts;
    for (size_t first = 0; first < documents.size(); first += kChunkSize) {
      const size_t count = std::min(kChunkSize, documents.size() - first);
      for (size_t i = 0; i < count; ++i) {
        const uint32_t range = documents[first + i] / kFanOut;
        const uint32_t below = CountBitsBelow(ranges[range], documents[first + i] % kFanOut);
        targets[i] = words + (first_rows[range] + below) * sum_bytes;
        __builtin_prefetch(targets[i]);
        counts[i] = 0;
      }
      const char* const rows = source.record.counts_at(first);
      for (const auto [from, shift] : shifts) {
        const uint64_t unit = uint64_t{1} << shift;
        for (size_t i = 0; i < count; ++i) counts[i] += from.Read(rows + i * source_bytes) * unit;
      }
      if (!source.selected.empty()) {
        for (size_t i = 0; i < count; ++i) counts[i] *= source.selected[first + i];
      }
      for (size_t i = 0; i < count; ++i) Store(targets[i], Load<uint64_t>(targets[i]) + counts[i]);
    }
  }

  const PackedRows layout_;
  DocumentSet document_set_;
  // For each range, the number of documents in earlier ranges.
  std::vector<uint32_t> first_rows_;
  std::vector<uint32_t> documents_;
  std::string rows_;
  std::vector<uint32_t> scratch_;
};

DerivedCache::Handle EncodeUnionRecord(const Segment& segment, const Schema& schema,
                                       UnionSources sources, PageLease& lease) {
  auto entry = std::make_shared<DerivedCache::Entry>();
  if (sources.empty()) return entry;
  const std::string widths = ComputeSumWidths(segment, schema.title_field().value_or(-1), sources);
  PostingsAccumulator accumulator(segment, PackedRows(widths));
  if (!accumulator.Accumulate(sources, lease.meter())) return nullptr;
  RecordEncoder(schema, Similarity(segment.impact_profile(), segment.impact_totals()),
                segment.block_count())
      .Encode("", accumulator.postings(), MakeLengthTable(segment, lease), /*positions_offset=*/0,
              entry->bytes);
  AppendZeros(entry->bytes, kReadPadding);
  entry->bytes.shrink_to_fit();
  return entry;
}

// The union of one complete term is that term, so only its text is cached. An encoded union record
// has an empty term, which distinguishes the two.
DerivedCache::Handle MakeTermReference(const std::string& term) {
  auto entry = std::make_shared<DerivedCache::Entry>();
  entry->bytes = static_cast<char>(term.size()) + term;
  return entry;
}

}  // namespace

std::optional<MaterializedUnion> MaterializeUnion(const Segment& segment, const Schema& schema,
                                                  const CompiledQuery& query,
                                                  const TermUnion& term_union, uint64_t& budget,
                                                  DerivedCache& cache, PageLease& lease) {
  DerivedCache::Key key(DerivedCache::Kind::kUnion, segment);
  key.bytes += query.terms[term_union.term];
  MaterializedUnion term{cache.Get(key, lease, [&]() -> DerivedCache::Handle {
    const auto sources =
        FindUnionSources(segment, schema.language(), query, term_union, budget, lease);
    if (!sources) return nullptr;
    if (sources->size() == 1 && sources->front().selected.empty())
      return MakeTermReference(sources->front().term);
    return EncodeUnionRecord(segment, schema, *sources, lease);
  })};
  if (term.owner == nullptr) return std::nullopt;
  if (term.owner->bytes.empty()) return term;
  if (const std::string_view single_term = TermRecord::ReadTerm(term.owner->bytes.data());
      !single_term.empty()) {
    term.record = segment.Find(single_term, StableHash(single_term), lease);
    return term;
  }
  term.record = TermRecord(term.owner->bytes.data(), segment.columns(), segment.block_count());
  // Gives the record a cache identity that no stored record has.
  term.record.page_offset = ~static_cast<uint32_t>(term.owner->serial >> 32);
  term.record.term_page = static_cast<uint32_t>(term.owner->serial);
  return term;
}

}  // namespace fieldstone::shard
