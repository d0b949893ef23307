#include "shard/segment/positions.h"

#include <span>

#include "common/base/varint.h"

namespace fieldstone::shard {

PositionReader::PositionReader(const TermRecord& record, int fields)
    : record_(&record), field_count_(fields) {
  uint32_t bit = 0;
  for (int field = 0; field < fields && !record.list.empty(); ++field) {
    const auto width = static_cast<uint8_t>(record.layout.widths()[field]);
    tf_fields_[field] = {bit / 8, bit % 8, ((uint64_t{1} << width) - 1) << bit % 8};
    bit += width;
  }
}

template <int kFields>
uint64_t PositionReader::CountOccurrences(uint32_t first, uint32_t end) const {
  // Each field is summed at its bit position, and shifted once at the end.
  std::array<uint64_t, kFields> sums{};
  const char* row = record_->counts_at(first);
  for (uint32_t posting = first; posting < end; ++posting, row += record_->layout.row_bytes()) {
#pragma GCC unroll 8
    for (int field = 0; field < kFields; ++field)
      sums[field] += Load<uint64_t>(row + tf_fields_[field].byte) & tf_fields_[field].mask;
  }
  uint64_t count = 0;
#pragma GCC unroll 8
  for (int field = 0; field < kFields; ++field) count += sums[field] >> tf_fields_[field].shift;
  return count;
}

const char* PositionReader::FindSkipTarget(std::string_view page, uint32_t posting) const {
  const char* const skips = page.data() + record_->positions_offset;
  const char* const start = skips + GetSkipTableBytes(record_->list.size());
  const uint32_t skip = posting / kPostingsPerSkip;
  if (skip == 0 || start > page.data() + page.size()) return start;
  return start + Load<uint32_t>(skips + sizeof(uint32_t) * (skip - 1));
}

void PositionReader::Prefetch(std::string_view page, uint32_t posting) const {
  __builtin_prefetch(record_->counts_at(posting));
  if (page.empty()) return;
  __builtin_prefetch(record_->counts_at(posting / kPostingsPerSkip * kPostingsPerSkip));
  const char* const run = FindSkipTarget(page, posting);
  __builtin_prefetch(run);
  __builtin_prefetch(run + 64);
}

FIELDSTONE_POPCNT_CLONES bool PositionReader::Read(std::string_view page, uint32_t posting,
                                                   int field, WorkMeter& meter,
                                                   std::vector<uint32_t>& out) const {
  const char* const end = page.data() + page.size();
  const char* input = FindSkipTarget(page, posting);
  if (input > end) return false;
  const uint32_t first = posting / kPostingsPerSkip * kPostingsPerSkip;
  uint64_t before = field_count_ <= kUnrolledFields
                        ? CountOccurrences<kUnrolledFields>(first, posting)
                        : CountOccurrences<kMaxTextFields>(first, posting);
  for (int earlier = 0; earlier < field; ++earlier) before += GetTf(posting, earlier);
  const uint32_t count = GetTf(posting, field);
  meter.Charge(before / 16 + count);
  if (!SkipVarints(input, end, before) || count > end - input) return false;

  if (out.size() < count) out.resize(count);
  uint32_t position = 0;
  for (uint32_t& slot : std::span(out).first(count)) {
    // One-byte and two-byte deltas are unpredictably mixed, so both are decoded without a branch.
    const uint32_t pair = Load<uint16_t>(input);
    if ((pair & 0x8080) == 0x8080) [[unlikely]] {
      position += ReadVarint(input);
    } else {
      const uint32_t has_second_byte = pair >> 7 & 1;
      position += (pair & 0x7f) | (pair >> 8 << 7 & -has_second_byte);
      input += 1 + has_second_byte;
    }
    slot = position;
    if (input > end) return false;
  }
  return true;
}

}  // namespace fieldstone::shard
