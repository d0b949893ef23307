#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "fieldstone/storage/v1/storage.pb.h"
#include "shard/segment/bytes.h"
#include "shard/segment/range_index.h"

namespace fieldstone::shard {

// Increment with any change to the contents of a segment's pages. Segments of another format are
// rebuilt from the stored documents, except as format_compatibility.h describes.
inline constexpr uint32_t kSegmentFormat = 4;

// The page numbers and encoding of one attribute's column. column.h describes the pages.
struct ColumnLayout {
  static constexpr uint32_t kDocumentsPerPage = 65'536;
  static constexpr uint32_t kValuesPerPage = 256;

  ColumnLayout(uint32_t segment_documents, const storage::v1::ColumnInfo& info, uint32_t first_page)
      : doc_count(segment_documents),
        values(info.values()),
        repeated(info.repeated()),
        width(std::max(CeilDiv(std::bit_width(values), 8), 1U)),
        mask(UINT32_MAX >> (32 - 8 * width)),
        first_ordinals(first_page),
        first_values(first_page + (values == 0 ? 0 : CeilDiv(doc_count, kDocumentsPerPage))),
        end(first_values + CeilDiv(values, kValuesPerPage)) {}

  uint32_t CountDocumentsInPage(uint32_t ordinals_page) const {
    return std::min(kDocumentsPerPage, doc_count - ordinals_page * kDocumentsPerPage);
  }

  uint32_t doc_count;
  uint32_t values;
  bool repeated;
  // The size of an ordinal, in bytes.
  uint32_t width;
  uint32_t mask;
  uint32_t first_ordinals;
  uint32_t first_values;
  uint32_t end;
};

// The page numbers of a segment's sections, which are in this order:
//
//   ids         for each of 1,024 documents its 64-bit sequence number; 1,025 32-bit offsets of
//               their ids in the page; the ids
//   lengths     PackedRows of 4,096 documents
//   terms       TermRecords in byte order of their terms, each page followed by one of positions
//   dictionary  4,096 DictionarySlots of a hash table with linear probing
//   words       as word_list.h describes
//   columns     those of each attribute in turn
struct SegmentLayout {
  static constexpr uint32_t kIdsPerPage = 1024;
  static constexpr uint32_t kLengthsPerPage = kBlockDocuments;
  static constexpr uint32_t kSlotsPerPage = 4096;

  explicit SegmentLayout(const storage::v1::SegmentInfo& info)
      : first_lengths(CeilDiv(info.totals().documents(), kIdsPerPage)),
        first_terms(first_lengths + CeilDiv(info.totals().documents(), kLengthsPerPage)),
        first_dictionary(first_terms + 2 * info.term_pages()),
        first_words(first_dictionary + CeilDiv(info.dictionary_slots(), kSlotsPerPage)),
        first_columns(first_words + info.word_pages()),
        pages(first_columns) {
    for (const storage::v1::ColumnInfo& column : info.columns()) {
      pages = columns.emplace_back(info.totals().documents(), column, pages).end;
    }
  }

  uint32_t terms(uint32_t term_page) const { return first_terms + 2 * term_page; }
  uint32_t positions(uint32_t term_page) const { return terms(term_page) + 1; }
  bool IsPositionsPage(uint32_t page) const {
    return page >= first_terms && page < first_dictionary && (page - first_terms) % 2 == 1;
  }

  uint32_t first_lengths;
  uint32_t first_terms;
  uint32_t first_dictionary;
  uint32_t first_words;
  uint32_t first_columns;
  uint32_t pages;
  // Indexed by attribute number.
  std::vector<ColumnLayout> columns;
};

// A slot of the term dictionary, which maps a term's StableHash() to its record.
struct DictionarySlot {
  // Never 0, which marks an empty slot.
  static uint16_t Fingerprint(uint64_t hash) { return static_cast<uint16_t>(hash | 1); }
  static uint64_t GetHomeSlot(uint64_t hash, uint64_t slots) {
    return ((hash >> 32) * slots) >> 32;
  }

  uint16_t fingerprint;
  uint16_t page_offset;
  uint32_t term_page;
};

}  // namespace fieldstone::shard
