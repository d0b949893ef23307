#include "shard/segment/packed_rows.h"

#include <bit>

namespace fieldstone::shard {

std::string PackedRows::ComputeWidths(std::span<const uint32_t> values, int columns) {
  std::string widths(columns, '\0');
  for (int column = 0; column < columns; ++column) {
    uint32_t bits = 0;
    for (size_t i = column; i < values.size(); i += columns) bits |= values[i];
    widths[column] = static_cast<char>(std::bit_width(bits));
  }
  return widths;
}

void PackedRows::Pack(std::span<const uint32_t> values, std::string& out) const {
  const size_t rows = values.size() / widths_.size();
  // Each word is stored whole, and the next row overwrites any bytes past the end of this one.
  char* row = AppendZeros(out, rows * row_bytes_ + sizeof(uint64_t));
  for (const uint32_t* value = values.data(); value != values.data() + values.size();
       row += row_bytes_) {
    char* destination = row;
    uint64_t word = 0;
    uint32_t bits = 0;
    for (const char width : widths_) {
      if (bits >= 32) {
        Store(destination, word);
        destination += 4;
        word >>= 32;
        bits -= 32;
      }
      word |= uint64_t{*value++} << bits;
      bits += width;
    }
    Store(destination, word);
  }
  out.resize(out.size() - sizeof(uint64_t));
}

}  // namespace fieldstone::shard
