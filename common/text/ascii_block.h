#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace fieldstone {

// The character classes of 64 bytes of text, as bit masks in which bit i represents byte i.
struct AsciiBlock {
  static constexpr size_t kBytes = 64;

  // Classifies kBytes of `text`, and copies them to `lowered` with A to Z in lower case.
  static AsciiBlock Scan(const char* text, char* lowered) {
    AsciiBlock block;
#pragma GCC unroll 4
    for (size_t i = 0; i < kBytes; i += sizeof(Bytes)) {
      Bytes bytes;
      std::memcpy(&bytes, text + i, sizeof bytes);
      const auto letters = (bytes | 0x20) - 'a' < 26;
      block.letters |= MoveMask(letters) << i;
      block.digits |= MoveMask(bytes - '0' < 10) << i;
      block.apostrophes |= MoveMask(bytes == '\'') << i;
      block.periods |= MoveMask(bytes == '.') << i;
      block.signs |= MoveMask((bytes == '+') | (bytes == '#')) << i;
      block.non_ascii |= MoveMask(bytes >= 0x80) << i;
      bytes |= std::bit_cast<Bytes>(letters) & 0x20;
      std::memcpy(lowered + i, &bytes, sizeof bytes);
    }
    return block;
  }

  uint64_t letters = 0;
  uint64_t digits = 0;
  uint64_t apostrophes = 0;
  uint64_t periods = 0;
  uint64_t signs = 0;  // + and #
  uint64_t non_ascii = 0;

 private:
  // These vector types compile to SSE2 or NEON, which every x86-64 or 64-bit Arm processor has.
  using Bytes = uint8_t __attribute__((vector_size(16)));
  using ByteMask = int8_t __attribute__((vector_size(16)));

  static uint64_t MoveMask(ByteMask matches) {
#ifdef __SSE2__
    return static_cast<uint32_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(matches)));
#else
    static_assert(std::endian::native == std::endian::little);
    // The product gathers the top bit of each byte into the top byte.
    using Halves = uint64_t __attribute__((vector_size(16)));
    const Halves high_bits = std::bit_cast<Halves>(matches) & 0x8080808080808080;
    return (high_bits[0] * 0x0002040810204081 >> 56) | (high_bits[1] * 0x0002040810204081 >> 56)
                                                           << 8;
#endif
  }
};

}  // namespace fieldstone
