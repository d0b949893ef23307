#include "shard/query/title_matches.h"

#include <algorithm>

namespace fieldstone::shard {

FIELDSTONE_POPCNT_CLONES void FindTitleMatches(const SegmentSearch& search,
                                               std::span<const int> terms, WorkMeter& meter,
                                               Impacts& matches) {
  matches.Clear();
  if (terms.empty()) return;
  const auto titles = [&](int term) -> const ImpactList& {
    return search.terms[term].record.title_list;
  };
  const int rarest = std::ranges::min(terms, {}, [&](int term) { return titles(term).size(); });
  // Only an indexed list calls this. If the shortest list is indexed, all of them are.
  const auto shared_ranges = [&](uint32_t block) {
    uint64_t ranges = ~uint64_t{0};
    for (const int term : terms) ranges &= titles(term).index().block(block).ranges;
    return ranges;
  };
  titles(rarest).ForEach(
      [&](uint32_t document, uint8_t impact) {
        matches.Add(document, std::min<size_t>(impact * terms.size(), kMaxImpact));
      },
      shared_ranges);
  for (const int term : terms) {
    if (!meter.Charge(matches.documents.size())) return matches.Clear();
    if (term != rarest && !matches.documents.empty()) titles(term).Filter(matches);
  }
}

}  // namespace fieldstone::shard
