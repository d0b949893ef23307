#include "shard/segment/page_validator.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/limits.h"
#include "common/base/varint.h"
#include "common/schema/schema.h"
#include "shard/segment/column.h"
#include "shard/segment/impact_list.h"
#include "shard/segment/packed_rows.h"
#include "shard/segment/term_record.h"

namespace fieldstone::shard {
namespace {

// Far larger than in any real segment, yet small enough that tables of these sizes can be
// allocated.
constexpr uint32_t kMaxTermPages = uint32_t{1} << 19;
constexpr uint64_t kMaxDictionarySlots = uint64_t{1} << 28;

constexpr uint64_t kOnes = 0x0101010101010101;
constexpr uint64_t kHighBits = kOnes << 7;

bool AreValidWidths(std::string_view widths) {
  return std::ranges::all_of(widths, [](uint8_t width) { return width <= 32; });
}

bool AreValidTotals(const storage::v1::Totals& totals, int field_count) {
  if (totals.field_length_size() != field_count || totals.field_documents_size() != field_count)
    return false;
  for (int field = 0; field < field_count; ++field) {
    const uint64_t doc_count = totals.field_documents(field);
    const uint64_t length = totals.field_length(field);
    if (doc_count > std::min(totals.documents(), length) || (doc_count == 0 && length > 0)) {
      return false;
    }
  }
  return true;
}

// Returns the number of items in page `index`, if `total` items are stored `per_page` to a page.
size_t CountItemsInPage(uint64_t index, uint64_t per_page, uint64_t total) {
  return std::min(per_page, total - index * per_page);
}

// Whether the leaf at `bytes` identifies `count` documents of its range, in ascending order.
bool IsValidLeaf(const char* bytes, uint32_t count) {
  const auto word = Load<uint64_t>(bytes);
  if (count >= RangeIndex::Leaf::kMinBitmapPostings)
    return std::cmp_equal(std::popcount(word), count);
  const uint64_t used = (uint64_t{1} << 8 * count) - 1;
  // Subtracting from every byte at once leaves the high bit in those below their successors.
  const uint64_t ascending = ((word >> 8) | kHighBits) - word - kOnes;
  return ((word & used & 0xc0 * kOnes) | (~ascending & (used >> 8) & kHighBits)) == 0;
}

// Returns what is wrong with `info`, or an empty string.
std::string FindInfoCorruption(const storage::v1::SegmentInfo& info, int field_count) {
  const auto out_of_range = [](const char* name, uint64_t value, uint64_t min, uint64_t max) {
    return absl::StrCat(name, " is ", value, ", expected ", min, " to ", max);
  };
  const auto inconsistent_totals = [field_count](const char* name,
                                                 const storage::v1::Totals& totals) {
    return absl::StrCat(name, " {", totals.ShortDebugString(), "} is inconsistent for ",
                        field_count, " fields");
  };
  const uint64_t documents = info.totals().documents();
  if (documents == 0 || documents > kMaxSegmentDocuments) {
    return out_of_range("totals.documents", documents, 1, kMaxSegmentDocuments);
  }
  if (info.end_sequence() < info.first_sequence() ||
      info.end_sequence() - info.first_sequence() < documents) {
    return absl::StrCat("the range of sequence numbers is [", info.first_sequence(), ", ",
                        info.end_sequence(), "), expected at least ", documents, " numbers");
  }
  if (!AreValidTotals(info.totals(), field_count))
    return inconsistent_totals("totals", info.totals());
  if (!AreValidTotals(info.impact_totals(), field_count)) {
    return inconsistent_totals("impact_totals", info.impact_totals());
  }
  const RowColumns columns{field_count};
  const std::string& widths = info.length_widths();
  // Searches pack an id rank into as many bits as a doc id.
  constexpr int kMaxIdRankBits = std::countr_zero(kMaxSegmentDocuments);
  if (std::ssize(widths) != columns.length_column_count() || !AreValidWidths(widths) ||
      widths[columns.id_rank()] > kMaxIdRankBits) {
    return absl::StrCat("length_widths is 0x", absl::BytesToHexString(widths), ", expected ",
                        columns.length_column_count(),
                        " widths of at most 32 bits, the last of at most ", kMaxIdRankBits);
  }
  if (info.term_pages() > kMaxTermPages) {
    return out_of_range("term_pages", info.term_pages(), 0, kMaxTermPages);
  }
  if (info.word_pages() > kMaxTermPages) {
    return out_of_range("word_pages", info.word_pages(), 0, kMaxTermPages);
  }
  if (info.columns_size() > kMaxAttributes) {
    return out_of_range("the number of columns", info.columns_size(), 0, kMaxAttributes);
  }
  for (const storage::v1::ColumnInfo& column : info.columns()) {
    if (column.values() > kMaxDictionarySlots) {
      return out_of_range("columns.values", column.values(), 0, kMaxDictionarySlots);
    }
  }
  if (info.dictionary_slots() == 0 || info.dictionary_slots() > kMaxDictionarySlots) {
    return out_of_range("dictionary_slots", info.dictionary_slots(), 1, kMaxDictionarySlots);
  }
  return "";
}

}  // namespace

std::string FormatSegmentName(const storage::v1::SegmentInfo& info) {
  return info.id() != 0
             ? absl::StrCat("segment ", info.id())
             : absl::StrCat("the segment in memory from version ", info.first_sequence());
}

absl::Status ValidateSegmentInfo(const storage::v1::SegmentInfo& info, int field_count) {
  const std::string corruption = FindInfoCorruption(info, field_count);
  if (corruption.empty()) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat(FormatSegmentName(info), " has invalid metadata: ", corruption));
}

PageValidator::PageValidator(const storage::v1::SegmentInfo& info)
    : info_(info),
      doc_count_(info.totals().documents()),
      block_count_(CeilDiv(doc_count_, kBlockDocuments)),
      columns_{info.totals().field_length_size()},
      layout_(info) {}

PageKind PageValidator::GetPageKind(uint32_t number) const {
  if (number < layout_.first_lengths) return PageKind::kIds;
  if (number < layout_.first_terms) return PageKind::kLengths;
  if (layout_.IsPositionsPage(number)) return PageKind::kPositions;
  if (number < layout_.first_dictionary) return PageKind::kTerms;
  if (number < layout_.first_words) return PageKind::kDictionary;
  return number < layout_.first_columns ? PageKind::kWords : PageKind::kColumn;
}

std::string PageValidator::FormatPageName(uint32_t number) const {
  static constexpr std::array kKinds = {"ids",        "lengths", "terms",    "positions",
                                        "dictionary", "words",   "attribute"};
  return absl::StrCat(FormatSegmentName(info_), ", page ", number, " (",
                      kKinds.at(static_cast<size_t>(GetPageKind(number))), ")");
}

absl::Status PageValidator::Validate(uint32_t number, std::string_view page) const {
  Corruption corruption;
  switch (GetPageKind(number)) {
    case PageKind::kIds:
      corruption = CheckIdsPage(number, page);
      break;
    case PageKind::kLengths:
      corruption = CheckLengthsPage(number - layout_.first_lengths, page);
      break;
    case PageKind::kTerms:
      corruption = CheckTermsPage(page);
      break;
    case PageKind::kPositions:  // Its structure is defined by its terms page.
      break;
    case PageKind::kDictionary:
      corruption = CheckDictionaryPage(number - layout_.first_dictionary, page);
      break;
    case PageKind::kWords:  // WordCursor stays within the size in the header.
      if (page.size() < sizeof(uint32_t) || Load<uint32_t>(page.data()) != page.size())
        corruption = {"the size in the page header differs from the page size", page.data()};
      break;
    case PageKind::kColumn: {
      const ColumnLayout& column =
          *std::ranges::upper_bound(layout_.columns, number, {}, &ColumnLayout::end);
      if (!IsValidColumnPage(column, number - column.first_ordinals, page))
        corruption = {"an offset or ordinal is out of range", page.data()};
      break;
    }
  }
  return ToStatus(corruption, number, page);
}

absl::Status PageValidator::ValidateRecord(uint32_t number, std::string_view page,
                                           size_t offset) const {
  if (offset >= page.size()) {
    return ToStatus({"a dictionary slot points past the end of the page", page.end()}, number,
                    page);
  }
  const char* next = page.data() + offset;
  return ToStatus(CheckRecord(next, page.end()), number, page);
}

absl::Status PageValidator::ToStatus(Corruption corruption, uint32_t number,
                                     std::string_view page) const {
  if (!corruption) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(FormatPageName(number), " is damaged at offset ",
                                          corruption.location - page.data(), ": ",
                                          corruption.description));
}

PageValidator::Corruption PageValidator::CheckIdsPage(uint32_t index, std::string_view page) const {
  const size_t count = CountItemsInPage(index, SegmentLayout::kIdsPerPage, doc_count_);
  const size_t first_id = count * sizeof(uint64_t) + (count + 1) * sizeof(uint32_t);
  if (page.size() < first_id) return {"the page is too short for its documents", page.end()};

  const char* next = page.data();
  uint64_t lower_bound = info_.first_sequence();
  const uint64_t end_sequence = info_.end_sequence();
  for (size_t i = 0; i < count; ++i, next += sizeof(uint64_t)) {
    const auto sequence = Load<uint64_t>(next);
    if (sequence < lower_bound || sequence >= end_sequence) {
      return {"a sequence number is out of order or outside the segment's range", next};
    }
    lower_bound = sequence + 1;
  }

  size_t start = Load<uint32_t>(next);
  if (start != first_id)
    return {"the first id does not start at the end of the offset table", next};
  for (size_t i = 0; i < count; ++i) {
    next += sizeof(uint32_t);
    const size_t end = Load<uint32_t>(next);
    if (end <= start || end - start > kMaxIdBytes) return {"an id's size is out of range", next};
    start = end;
  }
  return start == page.size() ? Corruption()
                              : Corruption{"the last id does not end at the end of the page", next};
}

PageValidator::Corruption PageValidator::CheckLengthsPage(uint32_t index,
                                                          std::string_view page) const {
  const size_t rows = CountItemsInPage(index, SegmentLayout::kLengthsPerPage, doc_count_);
  if (page.size() == rows * PackedRows(info_.length_widths()).row_bytes()) return {};
  return {"the page size differs from one row per document", page.end()};
}

PageValidator::Corruption PageValidator::CheckTermsPage(std::string_view page) const {
  if (page.empty()) return {"the page has no term", page.data()};
  for (const char* next = page.data(); next != page.end();) {
    if (const Corruption corruption = CheckRecord(next, page.end())) return corruption;
  }
  return {};
}

PageValidator::Corruption PageValidator::CheckDictionaryPage(uint32_t index,
                                                             std::string_view page) const {
  const size_t slots =
      CountItemsInPage(index, SegmentLayout::kSlotsPerPage, info_.dictionary_slots());
  if (page.size() != slots * sizeof(DictionarySlot)) {
    return {"the page size differs from the size of its slots", page.end()};
  }
  const uint32_t term_pages = info_.term_pages();
  for (const char* next = page.data(); next != page.end(); next += sizeof(DictionarySlot)) {
    const auto slot = Load<DictionarySlot>(next);
    if (slot.term_page >= term_pages && slot.fingerprint != 0) {
      return {"a slot points to a terms page that does not exist", next};
    }
  }
  return {};
}

PageValidator::Corruption PageValidator::CheckRecord(const char*& next, const char* end) const {
  const char* const record = next;
  const std::string_view term = TermRecord::ReadTerm(record);
  if (term.empty() || std::ssize(term) >= end - record) {
    return {"a term is empty or runs past the end of the page", record};
  }

  // The rest of the header is shorter than kReadPadding.
  next = term.end();
  std::array<uint32_t, 3> numbers;
  for (uint32_t& number : numbers) {
    constexpr uint64_t kContinuationBits = kHighBits >> 8 * (8 - kMaxVarintBytes);
    if ((~Load<uint64_t>(next) & kContinuationBits) == 0) return {"a varint is unterminated", next};
    number = ReadVarint(next);
  }
  const auto [postings, title_postings, positions_offset] = numbers;
  if (postings == 0 || postings > doc_count_ || title_postings > postings) {
    return {"a term's number of postings is out of range", term.end()};
  }
  const std::string_view widths(next, columns_.posting_column_count());
  if (!AreValidWidths(widths)) return {"a column of counts is wider than 32 bits", next};
  if (std::ssize(widths) > end - next) return {"a term record is truncated", record};
  next = widths.end();

  if (const Corruption corruption = CheckList(next, end, postings)) return corruption;
  if (title_postings > 0) {
    if (const Corruption corruption = CheckList(next, end, title_postings)) return corruption;
  }
  const size_t row_bytes = postings * PackedRows(widths).row_bytes();
  if (row_bytes > static_cast<size_t>(end - next)) {
    return {"a term's counts run past the end of the page", next};
  }
  next += row_bytes;
  return {};
}

PageValidator::Corruption PageValidator::CheckList(const char*& next, const char* end,
                                                   uint32_t postings) const {
  const char* const start = next;
  const ImpactList list(start, postings, block_count_);
  next = list.end();
  if (next > end) return {"a list runs past the end of the page", start};
  if (list.indexed()) return CheckRangeIndex(list.index(), next, postings);

  uint64_t lower_bound = 0;
  bool ascending = true;
  list.ForEach([&](uint64_t doc_id, uint8_t /*impact*/) {
    ascending &= doc_id >= lower_bound;
    lower_bound = doc_id + 1;
  });
  if (ascending && lower_bound <= doc_count_) return {};
  return {"a list's doc ids are out of order or out of range", start};
}

FIELDSTONE_POPCNT_CLONES PageValidator::Corruption PageValidator::CheckRangeIndex(
    const RangeIndex& range_index, const char* end, uint32_t postings) const {
  if (range_index.tables > end)
    return {"a list is too short for its postings", range_index.block_impacts};
  const char* table = range_index.tables;
  uint32_t first_posting = 0;
  for (uint32_t number = 0; number < block_count_; ++number) {
    const RangeIndex::Block block = range_index.block(number);
    const char* const entry = range_index.blocks + number * sizeof(block);
    if (block.ranges == 0) {
      // Searches use these offsets without checking whether the block has postings.
      if ((block.table_offset | block.first_posting) == 0) continue;
      return {"an empty block has nonzero offsets", entry};
    }
    const uint32_t ranges = std::popcount(block.ranges);
    if (block.table_offset != table - range_index.tables || block.first_posting != first_posting ||
        3 * ranges + 2 > end - table) {
      return {"a block's offsets are inconsistent with the preceding blocks", entry};
    }

    const char* const counts = table + ranges;
    table = counts + (ranges + 1) * sizeof(uint16_t);
    const uint32_t total = Load<uint16_t>(table - sizeof(uint16_t));
    if (Load<uint16_t>(counts) != 0 || total > postings - first_posting) {
      return {"a block's number of postings is out of range", counts};
    }
    const char* const leaves = range_index.leaves + size_t{2} * first_posting;
    uint32_t before = 0;
    for (const char* location = counts + sizeof(uint16_t); location != table;
         location += sizeof(uint16_t)) {
      const uint32_t through = Load<uint16_t>(location);
      if (through <= before || through > total) return {"a range's size is out of range", location};
      const char* const leaf = leaves + size_t{2} * before;
      if (!IsValidLeaf(leaf, through - before))
        return {"a range has an invalid bitmap or invalid document offsets", leaf};
      before = through;
    }
    first_posting += total;
  }
  if (first_posting != postings || table != end) {
    return {"a list's blocks do not add up to its size", range_index.block_impacts};
  }

  if (const uint64_t ranges = range_index.block(block_count_ - 1).ranges; ranges != 0) {
    const uint32_t range = (block_count_ - 1) * kFanOut + std::bit_width(ranges) - 1;
    const RangeIndex::Leaf leaf = range_index.leaf(range);
    if (range * kFanOut + std::bit_width(leaf.Bitmap()) > doc_count_) {
      return {"a list has a doc id that exceeds the segment's document count", leaf.bytes};
    }
  }
  return {};
}

}  // namespace fieldstone::shard
