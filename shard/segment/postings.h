#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/string_list.h"

namespace fieldstone::shard {

// The column numbers in a segment's two packed tables: counts per posting, and lengths per
// document. Each table starts with one column per text field.
struct RowColumns {
  // A posting has its term's tf in each field, then 1 if the title has the term as a word that is
  // not a stop word.
  int title_content_flag() const { return field_count; }
  int posting_column_count() const { return field_count + 1; }

  // A document has the length of each field, then the number of distinct title terms without and
  // with stop words, then the rank of its id among the segment's ids.
  int title_terms(bool with_stop_words) const {
    return field_count + static_cast<int>(with_stop_words);
  }
  int id_rank() const { return field_count + 2; }
  int length_column_count() const { return field_count + 3; }

  int field_count;
};

// The surface forms (unstemmed words) of one term, each with the postings whose documents contain
// it.
struct SurfaceForms {
  uint32_t size() const { return words.size(); }
  void Clear() { words.Clear(); }
  // Adds `word`, and returns its empty list of posting indexes.
  std::vector<uint32_t>& Add(std::string_view word) {
    const uint32_t form = words.Add(word);
    if (form == posting_indexes.size()) posting_indexes.emplace_back();
    posting_indexes[form].clear();
    return posting_indexes[form];
  }

  StringList words;
  // Per form, ascending indexes into the term's postings list. The list of a term's only form may
  // be left empty. There may be more lists than words, for reuse.
  std::vector<std::vector<uint32_t>> posting_indexes;
};

// The decoded postings of one term in one segment: the input of SegmentWriter::AddTerm().
struct Postings {
  void Clear() {
    documents.clear();
    counts.clear();
    positions.clear();
    position_starts.clear();
    forms.Clear();
  }

  // Doc ids, in ascending order.
  std::vector<uint32_t> documents;
  // RowColumns::posting_column_count() numbers for each document.
  std::vector<uint32_t> counts;
  // For each document and field, one varint per occurrence: the delta from the previous position in
  // that field, or from 0.
  std::string positions;
  // The offset of each document's positions. Only every kPostingsPerSkip-th is stored, and must be
  // correct.
  std::vector<uint32_t> position_starts;
  SurfaceForms forms;
};

}  // namespace fieldstone::shard
