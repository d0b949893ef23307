#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "fieldstone/storage/v1/storage.pb.h"
#include "shard/segment/postings.h"
#include "shard/segment/segment_layout.h"

namespace fieldstone::shard {

enum class PageKind : uint8_t { kIds, kLengths, kTerms, kPositions, kDictionary, kWords, kColumn };

// Returns DATA_LOSS, with the cause, unless `info` can describe a segment of `field_count` text
// fields.
absl::Status ValidateSegmentInfo(const storage::v1::SegmentInfo& info, int field_count);

// Returns a name such as "segment 7", for error messages.
std::string FormatSegmentName(const storage::v1::SegmentInfo& info);

// Validates that the pages of one segment are safe to decode: no size, offset or doc id in them
// points out of bounds. shard/check verifies that they agree with the stored documents.
//
// Two kinds of reference cross pages, and the reader must check them: the target of a dictionary
// slot must pass ValidateRecord(), and positions must not be read past the end of their page.
//
// Every `page` must be followed by kReadPadding readable bytes. Errors are DATA_LOSS, and name the
// segment, the page and the offset. Thread-safe.
class PageValidator {
 public:
  // `info` must have passed ValidateSegmentInfo(), and must outlive this.
  explicit PageValidator(const storage::v1::SegmentInfo& info);

  PageKind GetPageKind(uint32_t number) const;
  // Returns a name such as "segment 7, page 3 (terms)", for error messages.
  std::string FormatPageName(uint32_t number) const;

  absl::Status Validate(uint32_t number, std::string_view page) const;

  // Validates that a TermRecord can be read at `offset` of the terms page `page`.
  absl::Status ValidateRecord(uint32_t number, std::string_view page, size_t offset) const;

 private:
  // A description and location of corruption, or neither. Cheaper to return than a status.
  struct Corruption {
    explicit operator bool() const { return description != nullptr; }

    const char* description = nullptr;
    const char* location = nullptr;
  };

  absl::Status ToStatus(Corruption corruption, uint32_t number, std::string_view page) const;

  // One per kind of page. `index` is the page's index among those of its kind.
  Corruption CheckIdsPage(uint32_t index, std::string_view page) const;
  Corruption CheckLengthsPage(uint32_t index, std::string_view page) const;
  Corruption CheckTermsPage(std::string_view page) const;
  Corruption CheckDictionaryPage(uint32_t index, std::string_view page) const;

  // These advance `next` past the bytes that they accept, which must lie before `end`.
  Corruption CheckRecord(const char*& next, const char* end) const;
  Corruption CheckList(const char*& next, const char* end, uint32_t postings) const;

  Corruption CheckRangeIndex(const RangeIndex& range_index, const char* end,
                             uint32_t postings) const;

  const storage::v1::SegmentInfo& info_;
  const uint32_t doc_count_;
  const uint32_t block_count_;
  const RowColumns columns_;
  const SegmentLayout layout_;
};

}  // namespace fieldstone::shard
