#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace fieldstone {

// Longer words are truncated at a character boundary.
inline constexpr size_t kMaxWordBytes = 255;

// The half-open range of byte offsets [`begin`, `end`).
struct ByteRange {
  bool operator==(const ByteRange&) const = default;

  uint32_t begin;
  uint32_t end;
};

inline ByteRange MakeByteRange(size_t begin, size_t end) {
  return {static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
}

// A word of up to 12 bytes, as nearly all English words are, held as zero-padded integers so that
// hashing and comparing it take a few instructions and no branch. Words hold no zero byte.
class [[gnu::packed, gnu::aligned(4)]] ShortWord {
 public:
  static constexpr size_t kMaxBytes = 12;

  ShortWord() = default;

  // `word` must have at most kMaxBytes.
  static ShortWord From(std::string_view word) {
    std::array<char, kMaxBytes> padded{};
    std::ranges::copy(word, padded.begin());
    return std::bit_cast<ShortWord>(padded);
  }

  // Takes the first kMaxBytes of `word`. That many must be readable, even if it is shorter.
  static ShortWord FromPadded(std::string_view word) {
    static constexpr char kOnesThenZeros[2 * kMaxBytes + 1] =
        "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    const ShortWord bytes = Load(word.data());
    const ShortWord mask = Load(kOnesThenZeros + kMaxBytes - std::min(word.size(), kMaxBytes));
    return {bytes.head_ & mask.head_, bytes.tail_ & mask.tail_};
  }

  bool empty() const { return head_ == 0; }

  // Multiplicative hashing: use the high bits.
  uint64_t Hash() const { return head_ * 0x9E3779B97F4A7C15 + tail_ * 0xC2B2AE3D27D4EB4F; }

  bool operator==(const ShortWord& other) const {
    return ((head_ ^ other.head_) | (tail_ ^ other.tail_)) == 0;
  }

 private:
  ShortWord(uint64_t head, uint32_t tail) : head_(head), tail_(tail) {}

  static ShortWord Load(const char* bytes) {
    uint64_t head;
    uint32_t tail;
    std::memcpy(&head, bytes, sizeof head);
    std::memcpy(&tail, bytes + sizeof head, sizeof tail);
    return {head, tail};
  }

  uint64_t head_ = 0;
  uint32_t tail_ = 0;
};

}  // namespace fieldstone
