#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/string_list.h"
#include "shard/segment/bytes.h"
#include "shard/segment/segment.h"

// Columnar storage of one attribute in a segment, like Lucene's sorted-set doc values. The distinct
// values get ordinals from 1 in sorted order, and each document stores its ordinals in the fewest
// whole bytes that fit the largest. The pages are:
//
//   ordinals   the ordinal, or 0, of each of 65,536 documents. If the column is multi-valued:
//              65,537 32-bit start indexes, followed by the ordinals
//   values     257 32-bit offsets in the page, and then 256 values
namespace fieldstone::shard {

// Reads a column under a PageLease, with the same error handling as Segment. Not thread-safe.
class Column {
 public:
  Column(const Segment& segment, int attribute, PageLease& lease)
      : segment_(segment), layout_(segment.layout().columns[attribute]), lease_(lease) {}

  uint32_t value_count() const { return layout_.values; }
  // `ordinal` is from 1 to value_count().
  std::string_view GetValue(uint32_t ordinal) const;
  // Returns the ordinal of the first value that is not less than `value`, or value_count() + 1.
  uint32_t LowerBound(std::string_view value) const;

  // Calls `visit` with each ordinal of `doc_id`, in ascending order.
  template <typename Visit>
  void ForEachOrdinal(uint32_t doc_id, Visit visit) const {
    const char* const page = GetOrdinalsPage(doc_id / kDocumentsPerPage);
    if (page == nullptr) return;
    const size_t index_in_page = doc_id % kDocumentsPerPage;
    if (!layout_.repeated) {
      if (const uint32_t ordinal = ReadOrdinal(page, index_in_page); ordinal != 0) visit(ordinal);
      return;
    }
    const char* const ordinals =
        page + sizeof(uint32_t) * (layout_.CountDocumentsInPage(doc_id / kDocumentsPerPage) + 1);
    const uint32_t first = Load<uint32_t>(page + sizeof(uint32_t) * index_in_page);
    const uint32_t end = Load<uint32_t>(page + sizeof(uint32_t) * (index_in_page + 1));
    // A document may have millions of values.
    constexpr uint32_t kMaxUnmeteredValues = 16;
    if (end - first > kMaxUnmeteredValues && !lease_.meter().Charge(end - first)) return;
    for (uint32_t i = first; i < end; ++i) visit(ReadOrdinal(ordinals, i));
  }

 private:
  static constexpr uint32_t kDocumentsPerPage = ColumnLayout::kDocumentsPerPage;

  const char* GetOrdinalsPage(uint32_t index) const {
    return layout_.values == 0 ? nullptr
                               : segment_.pages().Get(layout_.first_ordinals + index, lease_);
  }
  uint32_t ReadOrdinal(const char* ordinals, size_t index_in_page) const {
    return Load<uint32_t>(ordinals + index_in_page * layout_.width) & layout_.mask;
  }

  const Segment& segment_;
  const ColumnLayout layout_;
  PageLease& lease_;
};

// Buffers and encodes a column. Values may be added in any order.
class ColumnBuilder {
 public:
  // Returns a handle for AddDocumentValue(). A value may be added more than once.
  uint32_t AddValue(std::string_view value) { return values_.Add(value); }
  // Gives `doc_id` the value of `handle`. Call it in ascending order of `doc_id`.
  void AddDocumentValue(uint32_t doc_id, uint32_t handle) { entries_.emplace_back(doc_id, handle); }

  // Copies the values of `attribute` from `segment`. `doc_id_map` gives each document's new doc id,
  // or kNoPosting to drop it.
  absl::Status AddFrom(const Segment& segment, int attribute, std::span<const uint32_t> doc_id_map);

  // Calls `add_page` with each page, for a segment of `doc_count` documents. Stops at the first
  // error.
  absl::StatusOr<storage::v1::ColumnInfo> Write(
      uint32_t doc_count, const std::function<absl::Status(std::string_view)>& add_page) &&;

 private:
  StringList values_;
  // Pairs of doc id and handle. Write() replaces the handles with ordinals.
  std::vector<std::pair<uint32_t, uint32_t>> entries_;
};

// Whether `page`, at `index` among the column's pages, is safe to read.
bool IsValidColumnPage(const ColumnLayout& layout, uint32_t index, std::string_view page);

}  // namespace fieldstone::shard
