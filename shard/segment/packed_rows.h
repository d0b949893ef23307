#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>

#include "common/base/limits.h"
#include "shard/segment/bytes.h"

namespace fieldstone::shard {

inline constexpr int kMaxColumns = kMaxTextFields + 3;
using Row = std::array<uint32_t, kMaxColumns>;

// The layout of a bit-packed table of small integers. Each column has as many bits as its largest
// value needs, and each row is a whole number of bytes, so reading a row costs one cache miss.
class PackedRows {
 public:
  // The position of one column in a row.
  struct BitField {
    uint64_t mask() const { return (uint64_t{1} << width) - 1; }
    uint64_t Read(const char* row) const {
      return Load<uint64_t>(row + bit / 8) >> bit % 8 & mask();
    }

    uint32_t bit;
    uint32_t width;
  };

  PackedRows() = default;

  // `widths` has a byte for each column, and must outlive this.
  explicit PackedRows(std::string_view widths) : widths_(widths) {
    uint32_t bits = 0;
    for (const char width : widths) bits += width;
    row_bytes_ = CeilDiv(bits, 8);
  }

  // Returns the bit width of each column of `values`, a row-major table with `columns` columns.
  static std::string ComputeWidths(std::span<const uint32_t> values, int columns);

  size_t row_bytes() const { return row_bytes_; }
  std::string_view widths() const { return widths_; }
  BitField GetBitField(int column) const {
    return {std::accumulate(widths_.begin(), widths_.begin() + column, 0U),
            static_cast<uint32_t>(widths_[column])};
  }

  void Pack(std::span<const uint32_t> values, std::string& out) const;

  void Unpack(const char* row, uint32_t* values) const {
    ForEachColumn<uint64_t>(
        [row](uint32_t byte, uint64_t& word) { word = Load<uint64_t>(row + byte); },
        [&values](uint64_t value) { *values++ = value; });
  }

  // Calls visit(value) for each column in turn. load(byte, word) must read the 64 bits at that byte
  // of the row; a Word may be a vector, to read several rows at once.
  template <typename Word, typename LoadWord, typename Visit>
  void ForEachColumn(LoadWord load, Visit visit) const {
    Word word{};
    uint32_t byte = 0;
    uint32_t bit = 0;
    load(byte, word);
    for (const char width : widths_) {
      if (bit + width >= 64) [[unlikely]] {
        byte += bit / 8;
        bit %= 8;
        load(byte, word);
      }
      visit((word >> bit) & ((uint64_t{1} << width) - 1));
      bit += width;
    }
  }

 private:
  std::string_view widths_;
  size_t row_bytes_ = 0;
};

}  // namespace fieldstone::shard
