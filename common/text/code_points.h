#pragma once

#include <unicode/utf8.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

// UTF-8 iteration. Offsets are in bytes, and invalid bytes decode as U+FFFD.
namespace fieldstone {

inline bool IsLeadByte(char byte) { return !U8_IS_TRAIL(byte); }

// Returns the code point at `offset`, and advances `offset` past it.
[[gnu::always_inline]] inline char32_t DecodeCodePoint(std::string_view text, size_t& offset) {
  UChar32 c;
  U8_NEXT_OR_FFFD(text, offset, text.size(), c);
  return c;
}

inline char32_t CodePointAt(std::string_view text, size_t offset) {
  return DecodeCodePoint(text, offset);
}

inline size_t CountCodePoints(std::string_view text) {
  uint32_t count = 0;  // 32 bits, so that the vectorized loop has more lanes.
  for (const char byte : text) count += static_cast<uint32_t>(IsLeadByte(byte));
  return count;
}

// These return `offset` moved by `code_points`, clamped to the bounds of `text`.
inline size_t StepForward(std::string_view text, size_t offset, size_t code_points = 1) {
  for (; code_points > 0 && offset < text.size(); --code_points) {
    ++offset;
    while (offset < text.size() && !IsLeadByte(text[offset])) ++offset;
  }
  return offset;
}

inline size_t StepBack(std::string_view text, size_t offset, size_t code_points = 1) {
  for (; code_points > 0 && offset > 0; --code_points) {
    --offset;
    while (offset > 0 && !IsLeadByte(text[offset])) --offset;
  }
  return offset;
}

inline char32_t CodePointBefore(std::string_view text, size_t offset) {
  return CodePointAt(text, StepBack(text, offset));
}

}  // namespace fieldstone
