#pragma once

#include <cstdint>

#include "shard/segment/bytes.h"

namespace fieldstone::shard {

// Doc ids start at 0 in each segment. 64 documents form a range, and 64 ranges form a block.
inline constexpr uint32_t kFanOut = 64;
inline constexpr uint32_t kBlockDocuments = kFanOut * kFanOut;
// Keeps a range's index within 16 bits.
inline constexpr uint32_t kMaxSegmentDocuments = uint32_t{1} << 22;

inline constexpr uint32_t kNoPosting = ~uint32_t{0};

FIELDSTONE_INLINE uint32_t CountBitsBelow(uint64_t bits, uint32_t bit_index) {
  return __builtin_popcountll(bits & ((uint64_t{1} << bit_index) - 1));
}

// A view of doc ids and quantized impacts as a three-level block-max tree: each node stores the
// maximum impact below it. Any range is found in constant time, without a branch. The layout is:
//
//   block impacts   a byte for each block of the segment, 0 where it has no posting
//   blocks          a Block for each
//   leaves          for each range with n postings, n bytes that identify them, then n impacts
//   tables          for each block with r ranges, their r impacts, then r + 1 16-bit counts of the
//                   block's postings before each
struct RangeIndex {
  struct Block {
    // A bitmap of the block's ranges that have postings.
    uint64_t ranges;
    uint32_t table_offset;
    uint32_t first_posting;
  };

  // The postings of one range.
  struct Leaf {
    // A leaf with at least this many postings stores a bitmap of them. A smaller one stores each
    // document's offset in the range as a byte.
    static constexpr uint32_t kMinBitmapPostings = 8;

    FIELDSTONE_INLINE const char* impacts() const { return bytes + count; }

    // Returns a bitmap of the range's documents that have a posting.
    FIELDSTONE_INLINE uint64_t Bitmap() const {
      if (count >= kMinBitmapPostings) return Load<uint64_t>(bytes);
      // A loop up to `count` would be mispredicted, so the bytes past it repeat the first.
      const uint64_t used_mask = (uint64_t{1} << 8 * count) - 1;
      const uint64_t word = Load<uint64_t>(bytes);
      const uint64_t offsets =
          (word & used_mask) | ((word & 0xff) * 0x0101010101010101 & ~used_mask);
      uint64_t bitmap = 0;
#pragma GCC unroll 7
      for (uint32_t i = 0; i + 1 < kMinBitmapPostings; ++i)
        bitmap |= uint64_t{1} << (offsets >> 8 * i) % kFanOut;
      return count == 0 ? 0 : bitmap;
    }

    const char* bytes;
    uint32_t count;
    uint32_t first_posting;
  };

  FIELDSTONE_INLINE static RangeIndex At(const char* bytes, uint32_t blocks, uint32_t postings) {
    const char* leaves = bytes + blocks * (1 + sizeof(Block));
    return {bytes, bytes + blocks, leaves, leaves + size_t{2} * postings};
  }

  FIELDSTONE_INLINE Block block(uint32_t block_index) const {
    return Load<Block>(blocks + block_index * sizeof(Block));
  }

  FIELDSTONE_INLINE const char* range_impacts(const Block& block) const {
    return tables + block.table_offset;
  }

  // If `range` has no posting, the leaf has a count of 0 and its bytes are still safe to read.
  FIELDSTONE_INLINE Leaf leaf(uint32_t range) const {
    const Block parent = block(range / kFanOut);
    const uint32_t present = (parent.ranges >> range % kFanOut) & 1;
    const char* counts = range_impacts(parent) + __builtin_popcountll(parent.ranges) +
                         size_t{2} * CountBitsBelow(parent.ranges, range % kFanOut);
    const uint32_t bounds = Load<uint32_t>(counts) & -present;
    const uint32_t first = parent.first_posting + (bounds & 0xffff);
    return {leaves + size_t{2} * first, (bounds >> 16) - (bounds & 0xffff), first};
  }

  const char* block_impacts;
  const char* blocks;
  const char* leaves;
  const char* tables;
};

}  // namespace fieldstone::shard
