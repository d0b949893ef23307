#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

// Unsigned LEB128 coding of 32-bit integers, as in protobuf: seven bits per byte, least significant
// first, with the high bit set on every byte but the last. Stored segments and static exports
// depend on these bytes.
namespace fieldstone {

inline constexpr size_t kMaxVarintBytes = 5;

// Writes `value` at `output`, which must have room for kMaxVarintBytes, and advances `output`.
inline void WriteVarint(char*& output, uint32_t value) {
  for (; value >= 0x80; value >>= 7) *output++ = static_cast<char>(value | 0x80);
  *output++ = static_cast<char>(value);
}

inline void AppendVarint(uint32_t value, std::string& output) {
  std::array<char, kMaxVarintBytes> bytes;
  char* end = bytes.data();
  WriteVarint(end, value);
  output.append(bytes.data(), end);
}

// Decodes the varint at `input` and advances `input`. Checks no bounds: the buffer must contain a
// terminating byte. An overlong encoding yields an arbitrary value.
inline uint32_t ReadVarint(const char*& input) {
  uint32_t value = 0;
  for (uint32_t shift = 0;; shift = (shift + 7) % 32) {
    const auto byte = static_cast<uint8_t>(*input++);
    value |= static_cast<uint32_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}

// Like ReadVarint(), but stops at `end` or after kMaxVarintBytes, and returns the bits read so far.
inline uint32_t ReadBoundedVarint(const char*& input, const char* end) {
  uint64_t value = 0;
  for (int shift = 0; input != end && shift < 32; shift += 7) {
    const auto byte = static_cast<uint8_t>(*input++);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return static_cast<uint32_t>(value);
}

}  // namespace fieldstone
