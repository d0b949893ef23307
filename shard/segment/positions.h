#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/work_meter.h"
#include "shard/segment/bytes.h"
#include "shard/segment/term_record.h"

// A term's positions are stored as a skip table, with the 32-bit offset of every 16th posting,
// followed by Postings::positions. Nothing here reads past a page and its padding, even if the page
// is corrupt.
namespace fieldstone::shard {

inline constexpr uint32_t kPostingsPerSkip = 16;

// The first posting needs no offset.
inline size_t GetSkipTableBytes(uint32_t postings) {
  return sizeof(uint32_t) * ((postings - 1) / kPostingsPerSkip);
}

inline void AppendPositions(const Postings& postings, std::string& page) {
  for (size_t i = kPostingsPerSkip; i < postings.position_starts.size(); i += kPostingsPerSkip)
    Append(page, postings.position_starts[i]);
  page.append(postings.positions);
}

// Advances `input` by `count` varints, but not past `end`. Returns false if there are fewer.
inline bool SkipVarints(const char*& input, const char* end, uint64_t count) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const char* next = input;
  // Skips 32 bytes at a time, counting the varints that end in them.
  for (constexpr int kWords = 4; next < end; next += kWords * sizeof(uint64_t)) {
    uint64_t last_bytes = 0;
#pragma GCC unroll 4
    for (int word = 0; word < kWords; ++word)
      last_bytes |= (~Load<uint64_t>(next + word * sizeof(uint64_t)) & kOnes << 7) >> word;
    const auto ended = static_cast<uint64_t>(std::popcount(last_bytes));
    if (ended >= count) break;
    count -= ended;
  }
  while (count > 0 && next < end) {
    // Each byte counts the varints that end at or before it.
    const uint64_t ended = ((~Load<uint64_t>(next) >> 7) & kOnes) * kOnes;
    if (ended >> 56 < count) {
      count -= ended >> 56;
      next += sizeof(uint64_t);
    } else {
      next += std::countr_zero((ended + (0x80 - count) * kOnes) & kOnes << 7) / 8 + 1;
      count = 0;
    }
  }
  input = std::min(next, end);
  return count == 0 && next <= end;
}

// Reads the tfs and positions of one term's postings, in any order.
class PositionReader {
 public:
  // `record` must outlive this.
  PositionReader(const TermRecord& record, int fields);

  const TermRecord& record() const { return *record_; }
  uint32_t GetTf(uint32_t posting, int field) const {
    const TfField& tf_field = tf_fields_[field];
    return (Load<uint64_t>(record_->counts_at(posting) + tf_field.byte) & tf_field.mask) >>
           tf_field.shift;
  }

  // Returns a bitmap of the fields in which `posting` has a tf of at least `min_tf`, which must be
  // positive.
  uint32_t GetFieldsWithMinTf(uint32_t posting, uint32_t min_tf) const {
    uint32_t fields = 0;
    const auto test_fields = [&](int first) {
#pragma GCC unroll 8
      for (int field = first; field < first + kUnrolledFields; ++field)
        fields |= static_cast<uint32_t>(GetTf(posting, field) >= min_tf) << field;
    };
    test_fields(0);
    if (field_count_ > kUnrolledFields) test_fields(kUnrolledFields);
    return fields;
  }

  // Prefetches what GetTf() reads and, unless `page` is empty, what Read() reads.
  void Prefetch(std::string_view page, uint32_t posting) const;

  // Writes the ascending positions of `posting` in `field` to the start of `out`, which never
  // shrinks. Returns false if they run past the end of `page`. Charges `meter`, but ignores
  // interrupts.
  bool Read(std::string_view page, uint32_t posting, int field, WorkMeter& meter,
            std::vector<uint32_t>& out) const;

 private:
  // Loops over fields are unrolled for this count and for kMaxTextFields.
  static constexpr int kUnrolledFields = kMaxTextFields / 2;
  // The location of a field's tf in a row.
  struct TfField {
    uint32_t byte = 0;
    uint32_t shift = 0;
    uint64_t mask = 0;
  };

  // Returns the start of the positions of the skip interval that contains `posting`. If `page` is
  // corrupt, that may be past its end.
  const char* FindSkipTarget(std::string_view page, uint32_t posting) const;
  // Returns the sum of the tfs of the postings in [`first`, `end`).
  template <int kFields>
  uint64_t CountOccurrences(uint32_t first, uint32_t end) const;

  const TermRecord* record_;
  int field_count_;
  std::array<TfField, kMaxTextFields> tf_fields_;
};

}  // namespace fieldstone::shard
