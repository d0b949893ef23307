#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

namespace fieldstone {

// The relevance of a hit. Greater is better, and ties are broken by id.
struct Rank {
  bool exact_title = false;
  double score = 0;

  auto operator<=>(const Rank&) const = default;
};

struct Hit {
  Rank rank;
  // Owned by the searcher or response that produced the hit.
  std::string_view id;
  // The document's location in the searched snapshot. Opaque outside the shard.
  uint64_t address = 0;
  // Empty unless the search sorts; see common/scoring/sort_key.h. Has the same owner as `id`.
  std::string_view sort_key;
};

// The order of results: by sort key, then descending rank, then id.
inline bool RanksBefore(const Hit& a, const Hit& b) {
  if (a.sort_key != b.sort_key) return a.sort_key < b.sort_key;
  return a.rank != b.rank ? a.rank > b.rank : a.id < b.id;
}

}  // namespace fieldstone
