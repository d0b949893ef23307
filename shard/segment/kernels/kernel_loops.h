#pragma once

// The kernels, written once over a type that supplies the vector operations. Each instruction set's
// file includes this with its own compiler flags, so nothing here may call an inline function of
// another header unless that is FIELDSTONE_INLINE, or the caller is flattened.
//
// `Bounds` holds 64 16-bit sums, and has:
//
//   Reals and Words: vectors of doubles and of as many 64-bit integers
//   static Bounds Zero()
//   void Add(uint64_t present, const char* impacts, uint16_t scale, uint16_t offset)
//       Adds successive impacts to the lanes of `present`. An impact of 0 adds nothing.
//   uint64_t GetLanesAtLeast(uint16_t threshold) const
//   Candidate* Emit(uint64_t lanes, uint32_t first_index, Candidate* out) const
//   static uint64_t Bitmap(const RangeIndex::Leaf&)
//   static size_t ExtractAtLeast(...), as Kernels::extract_at_least

#include "shard/segment/kernels/kernels.h"
#include "shard/segment/kernels/scoring_loop.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array's members are not FIELDSTONE_INLINE.
namespace fieldstone::shard::kernel_loops {

// Returns a short leaf's document offsets, padded to a word with 0xff, which matches no document.
FIELDSTONE_INLINE uint64_t LoadPaddedOffsets(const RangeIndex::Leaf& leaf) {
  return Load<uint64_t>(leaf.bytes) | ~uint64_t{0} << (8 * leaf.count & 63);
}

// Selects the result for the leaf's encoding without a branch, which would often be mispredicted.
FIELDSTONE_INLINE uint64_t SelectByEncoding(const RangeIndex::Leaf& leaf, uint64_t from_bitmap,
                                            uint64_t from_offsets) {
  const uint64_t is_bitmap =
      -static_cast<uint64_t>(leaf.count >= RangeIndex::Leaf::kMinBitmapPostings);
  return (from_bitmap & is_bitmap) | (from_offsets & ~is_bitmap);
}

template <typename Bounds>
size_t BoundBlocks(const WeightedList* lists, size_t list_count, uint32_t blocks,
                   uint16_t threshold, Candidate* const out) {
  Candidate* next = out;
  for (uint32_t first = 0; first < blocks; first += kFanOut) {
    const uint64_t existing =
        blocks - first >= kFanOut ? ~uint64_t{0} : (uint64_t{1} << (blocks - first)) - 1;
    Bounds bounds = Bounds::Zero();
    uint64_t allowed = existing;
    for (const WeightedList* list = lists; list != lists + list_count; ++list) {
      bounds.Add(existing, list->index.block_impacts + first, list->scale, list->offset);
      if (!list->required) continue;
      Bounds present = Bounds::Zero();
      present.Add(existing, list->index.block_impacts + first, 0, 1);
      allowed &= present.GetLanesAtLeast(1);
    }
    next = bounds.Emit(bounds.GetLanesAtLeast(threshold) & allowed, first, next);
  }
  return next - out;
}

template <typename Bounds>
size_t BoundRanges(const WeightedList* lists, size_t list_count, uint32_t blocks,
                   uint16_t threshold, Candidate* const out) {
  Candidate competitive_blocks[kMaxSegmentDocuments / kBlockDocuments + kCandidatePadding];
  const size_t count =
      BoundBlocks<Bounds>(lists, list_count, blocks, threshold, competitive_blocks);

  // A block's entry points to its table, and both may miss the cache. So the loop is pipelined:
  // each step prefetches one block's entries, prefetches an earlier block's tables, and reads those
  // of a still earlier block.
  constexpr size_t kPrefetchDistance = 12;
  const WeightedList* const lists_end = lists + list_count;
  Candidate* next = out;
  for (size_t step = 0; step < count + 2 * kPrefetchDistance; ++step) {
    if (step < count) {
      for (const WeightedList* list = lists; list != lists_end; ++list) {
        __builtin_prefetch(list->index.blocks +
                           (competitive_blocks[step] & 0xffff) * sizeof(RangeIndex::Block));
      }
    }
    if (const size_t i = step - kPrefetchDistance; i < count) {
      for (const WeightedList* list = lists; list != lists_end; ++list) {
        const RangeIndex::Block block = list->index.block(competitive_blocks[i] & 0xffff);
        const char* const table = list->index.range_impacts(block);
        __builtin_prefetch(table);
        __builtin_prefetch(table + kFanOut - 1);
      }
    }
    if (const size_t i = step - 2 * kPrefetchDistance; i < count) {
      const uint32_t block_index = competitive_blocks[i] & 0xffff;
      Bounds bounds = Bounds::Zero();
      uint64_t allowed = ~uint64_t{0};
      for (const WeightedList* list = lists; list != lists_end; ++list) {
        const RangeIndex::Block block = list->index.block(block_index);
        bounds.Add(block.ranges, list->index.range_impacts(block), list->scale, list->offset);
        allowed &= list->required ? block.ranges : ~uint64_t{0};
      }
      next = bounds.Emit(bounds.GetLanesAtLeast(threshold) & allowed, block_index * kFanOut, next);
    }
  }
  return next - out;
}

// Bounds the documents of a few ranges at a time. All their leaves are found and prefetched before
// the first is read, so that the cache misses overlap.
template <typename Bounds>
class RangeBatch {
 public:
  static constexpr size_t kRanges = 32;

  RangeBatch(const Candidate* ranges, size_t count, const uint64_t* deleted)
      : ranges_(ranges), count_(count) {
    for (size_t i = 0; i < count; ++i) {
      bounds_[i] = Bounds::Zero();
      allowed_[i] = deleted == nullptr ? ~uint64_t{0} : ~deleted[ranges[i] & 0xffff];
    }
  }

  void Add(const WeightedList& list) {
    if (pending_count_ + count_ > kMaxPendingLeaves) ReadLeaves();
    const RangeIndex index = list.index;
    size_t pending_count = pending_count_;
    for (uint32_t i = 0; i < count_; ++i) {
      const RangeIndex::Leaf leaf = index.leaf(ranges_[i] & 0xffff);
      __builtin_prefetch(leaf.bytes);
      __builtin_prefetch(leaf.impacts() + leaf.count);
      pending_leaves_[pending_count] = {leaf.bytes, &list, leaf.count, i};
      pending_count += leaf.count > 0 ? 1 : 0;
    }
    pending_count_ = pending_count;
  }

  Candidate* Emit(uint16_t threshold, uint32_t first_index, Candidate* out) {
    ReadLeaves();
    for (uint32_t i = 0; i < count_; ++i) {
      const uint64_t lanes = bounds_[i].GetLanesAtLeast(threshold) & allowed_[i];
      if (lanes != 0) out = bounds_[i].Emit(lanes, first_index + i * kFanOut, out);
    }
    return out;
  }

 private:
  static constexpr size_t kMaxPendingLeaves = 4 * kRanges;

  struct PendingLeaf {
    const char* bytes;
    const WeightedList* list;
    uint32_t count;
    uint32_t range;
  };

  void ReadLeaves() {
    for (const PendingLeaf* pending = pending_leaves_; pending != pending_leaves_ + pending_count_;
         ++pending) {
      const RangeIndex::Leaf leaf{pending->bytes, pending->count, 0};
      const WeightedList& list = *pending->list;
      const uint64_t present = Bounds::Bitmap(leaf);
      bounds_[pending->range].Add(present, leaf.impacts(), list.scale, list.offset);
      if (list.required) allowed_[pending->range] &= present;
      if (list.excluded) allowed_[pending->range] &= ~present;
    }
    pending_count_ = 0;
  }

  Bounds bounds_[kRanges];
  uint64_t allowed_[kRanges];
  PendingLeaf pending_leaves_[kMaxPendingLeaves];
  size_t pending_count_ = 0;
  const Candidate* ranges_;
  size_t count_;
};

template <typename Bounds>
size_t BoundDocuments(const WeightedList* lists, size_t list_count, const Candidate* ranges,
                      size_t range_count, const uint64_t* deleted, uint16_t threshold,
                      Candidate* const out) {
  constexpr size_t kRanges = RangeBatch<Bounds>::kRanges;
  Candidate* next = out;
  for (size_t first = 0; first < range_count; first += kRanges) {
    const size_t left = range_count - first;
    RangeBatch<Bounds> batch(ranges + first, left < kRanges ? left : kRanges, deleted);
    for (size_t i = 0; i < list_count; ++i) batch.Add(lists[i]);
    next = batch.Emit(threshold, first * kFanOut, next);
  }
  return next - out;
}

// Here and below, `Bounds` only forces a separate instantiation per instruction set.
template <typename Bounds>
void Locate(const RangeIndex& index, const uint32_t* documents, size_t count, uint32_t* postings) {
  const RangeIndex tree = index;
  for (size_t i = 0; i < count; ++i) {
    const RangeIndex::Leaf leaf = tree.leaf(documents[i] / kFanOut);
    const uint32_t doc_offset = documents[i] % kFanOut;
    const auto bitmap = Load<uint64_t>(leaf.bytes);

    // Subtracting from every byte at once leaves the high bit in those that are large enough.
    constexpr uint64_t kOnes = 0x0101010101010101;
    constexpr uint64_t kHighBits = kOnes << 7;
    const uint64_t differences = (LoadPaddedOffsets(leaf) | kHighBits) - doc_offset * kOnes;
    const uint64_t at_or_after = differences & kHighBits;
    const uint64_t after = (differences - kOnes) & kHighBits;

    const uint64_t present =
        SelectByEncoding(leaf, (bitmap >> doc_offset) & 1, at_or_after != after ? 1 : 0);
    const uint64_t before = SelectByEncoding(leaf, CountBitsBelow(bitmap, doc_offset),
                                             8 - __builtin_popcountll(at_or_after));
    postings[i] = static_cast<uint32_t>((leaf.first_posting + before) | (present - 1));
  }
}

// Left for the compiler to vectorize.
template <typename Bounds>
size_t CountAtLeast(const Candidate* candidates, size_t count, Candidate cutoff) {
  uint32_t found = 0;
  for (size_t i = 0; i < count; ++i) found += candidates[i] >= cutoff ? 1 : 0;
  return found;
}

template <typename Bounds>
constexpr Kernels MakeKernels(const char* name) {
  return {name,          BoundRanges<Bounds>,  BoundDocuments<Bounds>, Locate<Bounds>,
          Score<Bounds>, CountAtLeast<Bounds>, Bounds::ExtractAtLeast};
}

}  // namespace fieldstone::shard::kernel_loops
// NOLINTEND(modernize-avoid-c-arrays)
