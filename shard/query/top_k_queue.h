#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "common/scoring/hit.h"
#include "shard/query/rank_sort.h"
#include "shard/segment/live_segment.h"
#include "shard/segment/page_cache.h"
#include "shard/segment/range_index.h"

namespace fieldstone::shard {

namespace v1 {
class HitCursor;
}

// A Rank as an order-preserving integer: the bit pattern of a non-negative double increases with
// its value.
using RankKey = uint64_t;

inline RankKey EncodeRank(Rank rank) {
  return static_cast<uint64_t>(rank.exact_title) << 63 | std::bit_cast<uint64_t>(rank.score);
}

inline Rank DecodeRank(RankKey key) {
  return {key >> 63 != 0, std::bit_cast<double>(key << 1 >> 1)};
}

// The content of Hit::address: a segment index and a document number in that segment.
struct DocAddress {
  uint32_t segment;
  uint32_t document;
};

// Holds the top k documents of a snapshot, and the threshold that pruning uses. Documents that tie
// with the k-th are kept until Finish(), because breaking a tie across segments reads ids. Not
// thread-safe.
class TopKQueue {
 public:
  // `floor` is the initial threshold. `segments` and `lease` must outlive the queue.
  TopKQueue(size_t k, Rank floor, std::span<const LiveSegment> segments, PageLease& lease);

  size_t k() const { return k_; }

  // A document below the threshold cannot be in the top k. One that equals it can.
  RankKey threshold() const { return threshold_; }

  // Clears the queue and sets the cursor for IsAfterCursor(). A null `after` accepts all documents.
  void Reset(const v1::HitCursor* after, bool keep_threshold);
  bool accepts_all() const { return after_ == nullptr; }
  bool IsAfterCursor(RankKey key, DocAddress address) const {
    return after_ == nullptr || SortsAfterCursor(key, address);
  }

  // The caller must know of k documents that reach `key`.
  void RaiseThreshold(RankKey key) { threshold_ = std::max(threshold_, key); }

  // Add each document at most once. `id_rank` is its value of RowColumns::id_rank().
  void Add(RankKey key, DocAddress address, uint32_t id_rank) {
    const uint64_t segment_and_id_rank = uint64_t{address.segment} << kDocumentBits | id_rank;
    entries_.push_back(
        {.tie = ~(segment_and_id_rank << kDocumentBits | address.document), .rank = key});
  }

  // Raises the threshold to the k-th entry, if enough entries were added to amortize the sort.
  void MaybePrune() {
    if (entries_.size() >= prune_at_size_) Prune();
  }

  // Returns the top k, best first. The ids are valid as long as the lease; check its status
  // afterward.
  std::vector<Hit> Finish();

 private:
  // `tie` is the complement of (segment, id rank, document). So a greater entry is better, except
  // in ties across segments.
  using Entry = RankedEntry;
  static constexpr int kDocumentBits = std::countr_zero(kMaxSegmentDocuments);

  static DocAddress GetAddress(const Entry& entry) {
    return {static_cast<uint32_t>(~entry.tie >> 2 * kDocumentBits),
            static_cast<uint32_t>(~entry.tie % kMaxSegmentDocuments)};
  }

  std::string_view ReadId(const Entry& entry) const;
  bool SortsAfterCursor(RankKey key, DocAddress address) const;
  // Merges the entries added since the last call into those that are sorted.
  void Sort();
  // Sorts the entries, and drops those below the threshold.
  void Prune();
  // Orders the ties of the pruned entries by id, and keeps k entries.
  void BreakTies();

  const size_t k_;
  const std::span<const LiveSegment> segments_;
  PageLease& lease_;
  RankKey threshold_;
  const v1::HitCursor* after_ = nullptr;
  size_t prune_at_size_;
  size_t sorted_count_ = 0;
  std::vector<Entry> entries_;
  absl::InlinedVector<Entry, 32> added_;
};

}  // namespace fieldstone::shard
