#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "shard/segment/bytes.h"
#include "shard/segment/range_index.h"

namespace fieldstone::shard {

inline constexpr int kMaxImpact = 255;

// Quantizes `fraction`, from 0 to 1, up to a byte from 1 to 255, so that (byte - 1) / 255 <=
// fraction <= byte / 255. Infinity and NaN, which corrupt lengths can cause, give 255.
inline uint8_t QuantizeImpact(double fraction) {
  return static_cast<uint8_t>(static_cast<int>(std::min(kMaxImpact - 1.0, fraction * kMaxImpact)) +
                              1);
}

// Doc ids in ascending order, each with a quantized impact: the input of ImpactList::Encode().
struct Impacts {
  void Add(uint32_t doc_id, uint8_t impact) {
    documents.push_back(doc_id);
    bytes.push_back(impact);
  }
  void Clear() {
    documents.clear();
    bytes.clear();
  }

  std::vector<uint32_t> documents;
  std::vector<uint8_t> bytes;
};

// A view of an encoded postings list with quantized impacts. It starts with the 10th, 100th and
// 1,000th highest impact, if it has that many. A long list continues with its size in bytes and a
// RangeIndex. A short list, for which the index's block table would dominate the size, stores its
// doc ids and then their impacts.
class ImpactList {
 public:
  // Appends the encoding for a segment of `block_count` blocks.
  static void Encode(std::span<const uint32_t> documents, std::span<const uint8_t> impacts,
                     uint32_t block_count, std::string& out);

  ImpactList() = default;
  ImpactList(const char* bytes, uint32_t count, uint32_t block_count)
      : top_impacts_(bytes),
        body_(bytes + CountStoredRanks(count)),
        count_(count),
        block_count_(block_count) {}

  uint32_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  bool indexed() const { return IsLong(count_, block_count_); }

  // Points just past the encoding.
  const char* end() const {
    return indexed() ? body_ + Load<uint32_t>(body_) : body_ + size_t{5} * count_;
  }

  // Returns an impact that at least `rank` postings reach, or 0 if none is stored.
  uint8_t GetImpactAtRank(uint64_t rank) const {
    const uint32_t stored = rank <= 1 ? 0 : CountStoredRanks(rank - 1);
    return stored < CountStoredRanks(count_) ? top_impacts_[stored] : 0;
  }

  // The largest impact, or 0 if the list is empty.
  uint8_t GetMaxImpact() const {
    const std::string_view impacts = indexed()
                                         ? std::string_view(index().block_impacts, block_count_)
                                         : std::string_view(body_ + size_t{4} * count_, count_);
    uint8_t max_impact = 0;
    for (const char impact : impacts)
      max_impact = std::max(max_impact, static_cast<uint8_t>(impact));
    return max_impact;
  }

  // Prefetches the bytes that a search reads first.
  void Prefetch() const {
    constexpr size_t kMaxPrefetchBytes = 2048;
    const size_t bytes =
        indexed() ? block_count_ * (1 + sizeof(RangeIndex::Block)) : size_t{5} * count_;
    for (size_t offset = 64; offset < std::min(bytes, kMaxPrefetchBytes); offset += 64)
      __builtin_prefetch(body_ + offset);
  }

  // Prefetches the first leaves and the tables that point to them. Requires indexed().
  void PrefetchLeaves() const {
    static constexpr ptrdiff_t kMaxPrefetchBytes = 1024;
    const RangeIndex range_index = index();
    const auto prefetch = [](const char* from, const char* to) {
      for (ptrdiff_t offset = 0; offset < std::min(to - from, kMaxPrefetchBytes); offset += 64)
        __builtin_prefetch(from + offset);
    };
    prefetch(range_index.tables, end());
    prefetch(range_index.leaves, range_index.tables);
  }

  // Requires indexed().
  RangeIndex index() const {
    return RangeIndex::At(body_ + sizeof(uint32_t), block_count_, count_);
  }

  // Returns the list's RangeIndex. For a short list it is built in `scratch`, and is valid until
  // that changes.
  RangeIndex GetOrBuildIndex(std::string& scratch) const;

  // Removes from `candidates` the documents that this list lacks.
  void Filter(Impacts& candidates) const;

  // Decodes the doc ids into `scratch`, which never shrinks. Faster than ForEach().
  std::span<const uint32_t> DecodeDocuments(std::vector<uint32_t>& scratch) const;

  // Calls visit(doc_id, impact) for each posting, in order. It may skip the ranges whose bits are
  // clear in get_range_mask(block).
  template <typename Visit>
  void ForEach(Visit visit) const {
    ForEach(visit, [](uint32_t /*block*/) { return ~uint64_t{0}; });
  }
  template <typename Visit, typename GetRangeMask>
  void ForEach(Visit visit, GetRangeMask get_range_mask) const {
    if (!indexed()) {
      for (uint32_t i = 0; i < count_; ++i) visit(ReadShortDocId(i), ReadShortImpact(i));
      return;
    }
    ForEachLeaf(get_range_mask, [&](uint32_t range, const RangeIndex::Leaf& leaf) {
      const char* impact = leaf.impacts();
      for (uint64_t bits = leaf.Bitmap(); bits != 0; bits &= bits - 1) {
        visit(range * kFanOut + std::countr_zero(bits), static_cast<uint8_t>(*impact++));
      }
    });
  }

  // Calls visit(range, leaf) for each non-empty range whose bit is set in get_range_mask(block).
  // Requires indexed().
  template <typename GetRangeMask, typename Visit>
  void ForEachLeaf(GetRangeMask get_range_mask, Visit visit) const {
    const RangeIndex range_index = index();
    for (uint32_t block = 0; block < block_count_; ++block) {
      for (uint64_t ranges = range_index.block(block).ranges & get_range_mask(block); ranges != 0;
           ranges &= ranges - 1) {
        const uint32_t range = block * kFanOut + std::countr_zero(ranges);
        visit(range, range_index.leaf(range));
      }
    }
  }

 private:
  static bool IsLong(size_t count, uint32_t block_count) { return count >= block_count + 8; }
  static uint32_t CountStoredRanks(uint64_t count) {
    return static_cast<uint32_t>(count >= 10) + static_cast<uint32_t>(count >= 100) +
           static_cast<uint32_t>(count >= 1000);
  }

  uint32_t ReadShortDocId(size_t i) const { return Load<uint32_t>(body_ + 4 * i); }
  uint8_t ReadShortImpact(size_t i) const { return body_[size_t{4} * count_ + i]; }

  const char* top_impacts_ = nullptr;
  const char* body_ = nullptr;
  uint32_t count_ = 0;
  uint32_t block_count_ = 0;
};

// Builds a RangeIndex of `impacts` in `scratch`. It is valid until that changes.
RangeIndex BuildRangeIndex(const Impacts& impacts, uint32_t block_count, std::string& scratch);

}  // namespace fieldstone::shard
