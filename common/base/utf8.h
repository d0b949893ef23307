#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// UTF-8 helpers that need no ICU. Header-only, because the installed client library uses them.
namespace fieldstone {

// Returns the longest prefix of `text` that has at most `max_bytes` and does not split a character.
inline std::string_view TruncateUtf8(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && (text[max_bytes] & 0xC0) == 0x80) --max_bytes;
  return text.substr(0, max_bytes);
}

// Returns the size in bytes of the first character of `text`, or 0 if it is not well-formed UTF-8.
inline size_t GetUtf8CharacterSize(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return 0;
  for (size_t i = 1; i < size; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
  }
  const auto second = static_cast<unsigned char>(text[1]);
  const bool is_overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool is_surrogate = lead == 0xED && second >= 0xA0;
  const bool is_out_of_range = lead == 0xF4 && second >= 0x90;
  return is_overlong || is_surrogate || is_out_of_range ? 0 : size;
}

// Returns `text` with U+FFFD for each byte that is not part of a well-formed character.
inline std::string ReplaceInvalidUtf8(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t size = GetUtf8CharacterSize(text);
    result += size == 0 ? "\xEF\xBF\xBD" : text.substr(0, size);
    text.remove_prefix(size == 0 ? 1 : size);
  }
  return result;
}

}  // namespace fieldstone
