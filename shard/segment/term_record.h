#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shard/segment/impact_list.h"
#include "shard/segment/packed_rows.h"
#include "shard/segment/postings.h"

namespace fieldstone::shard {

// A view of one term's postings in a segment. In a terms page, the layout is:
//
//   the term, after a byte with its length
//   varints: the sizes of the two lists, and where its positions begin in the page that follows
//   the widths of the columns of counts
//   `list`, `title_list`, and a row of counts for each posting
//
// RecordEncoder writes it, and positions.h describes its positions.
struct TermRecord {
  static std::string_view ReadTerm(const char* bytes) {
    return {bytes + 1, static_cast<uint8_t>(*bytes)};
  }

  // Constructs the empty record, for a term that the segment lacks.
  TermRecord() = default;
  TermRecord(const char* bytes, RowColumns columns, uint32_t block_count);

  const char* counts_at(uint32_t posting) const { return rows + posting * layout.row_bytes(); }
  void ReadCounts(uint32_t posting, Row& counts) const {
    layout.Unpack(counts_at(posting), counts.data());
  }

  // Appends this record's postings to `postings`. `doc_id_map` gives each document's new doc id, or
  // kNoPosting to drop it. Returns false, leaving `postings` unspecified, if the positions run past
  // the end of `positions_page`.
  [[nodiscard]] bool AppendTo(Postings& postings, std::string_view positions_page,
                              RowColumns columns, std::span<const uint32_t> doc_id_map) const;

  const char* end() const { return counts_at(list.size()); }

  // Every document with the term in any field, and its impact under the segment's profile.
  ImpactList list;
  // The documents with the term in their title, each with an upper bound of 1 / (the number of
  // title terms).
  ImpactList title_list;
  PackedRows layout;
  const char* rows = nullptr;
  uint32_t positions_offset = 0;
  // The record's location, which also identifies it within the segment.
  uint32_t term_page = 0;
  uint32_t page_offset = 0;
};

}  // namespace fieldstone::shard
