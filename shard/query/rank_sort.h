#pragma once

#include <cstdint>
#include <span>

namespace fieldstone::shard {

// A greater entry is better: by `rank`, then by `tie`.
struct RankedEntry {
  bool IsBetterThan(const RankedEntry& other) const {
    __extension__ using Uint128 = unsigned __int128;  // Compared without a branch.
    return (Uint128{rank} << 64 | tie) > (Uint128{other.rank} << 64 | other.tie);
  }

  uint64_t tie;
  uint64_t rank;
};

// Sorts `entries` best first. Scores are well spread, so a bucket sort almost orders them, in a
// fraction of the time of a comparison sort.
void SortBestFirst(std::span<RankedEntry> entries);

}  // namespace fieldstone::shard
