#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "common/scoring/hit.h"

namespace fieldstone::broker {

// Merges the hits that each shard's Collector serialized into the global top k. It keeps its memory
// from search to search. Not thread-safe.
class HitMerger {
 public:
  struct Entry {
    // Points into the shard's ShardStepResult.
    const Hit* hit;
    int shard;
  };

  void Reset(size_t k) {
    k_ = k;
    entries_.clear();
  }

  // `hits` must be in RanksBefore() order, and must stay valid while entries() is used.
  void Merge(int shard, std::span<const Hit> hits) {
    scratch_.resize(std::min(entries_.size() + hits.size(), k_));
    auto existing = entries_.begin();
    auto added = hits.begin();
    for (Entry& entry : scratch_) {
      if (existing == entries_.end() ||
          (added != hits.end() && RanksBefore(*added, *existing->hit))) {
        entry = {.hit = &*added++, .shard = shard};
      } else {
        entry = *existing++;
      }
    }
    entries_.swap(scratch_);
  }

  // Best first.
  std::span<const Entry> entries() const { return entries_; }
  bool is_full() const { return entries_.size() == k_; }
  // Returns the rank below which the remaining shards may omit hits.
  Rank GetFloor() const { return is_full() ? entries_.back().hit->rank : Rank{}; }
  void RemoveLast() { entries_.pop_back(); }

 private:
  size_t k_ = 0;
  std::vector<Entry> entries_;
  std::vector<Entry> scratch_;
};

}  // namespace fieldstone::broker
