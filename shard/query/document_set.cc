#include "shard/query/document_set.h"

#include <algorithm>

namespace fieldstone::shard {

DocumentSet DocumentSet::All(const Segment& segment) {
  DocumentSet all(segment);
  const uint32_t full_ranges = segment.doc_count() / kFanOut;
  std::fill_n(all.ranges_.begin(), full_ranges, ~uint64_t{0});
  for (uint32_t document = full_ranges * kFanOut; document < segment.doc_count(); ++document)
    all.Add(document);
  return all;
}

FIELDSTONE_POPCNT_CLONES uint64_t DocumentSet::Count() const {
  uint64_t count = 0;
  for (const uint64_t bits : ranges_) count += std::popcount(bits);
  return count;
}

bool DocumentSet::Intersects(const ImpactList& list) const {
  bool found = false;
  list.ForEach([&](uint32_t document, uint8_t /*impact*/) { found = found || Contains(document); },
               [&found](uint32_t /*block*/) { return found ? 0 : ~uint64_t{0}; });
  return found;
}

FIELDSTONE_POPCNT_CLONES void DocumentSet::Add(const ImpactList& list) {
  if (!list.indexed())
    return list.ForEach([this](uint32_t document, uint8_t /*impact*/) { Add(document); });
  list.ForEachLeaf(
      [](uint32_t /*block*/) { return ~uint64_t{0}; },
      [this](uint32_t range, const RangeIndex::Leaf& leaf) { ranges_[range] |= leaf.Bitmap(); });
}

void DocumentSet::Add(const uint64_t* other) {
  for (uint64_t& bits : ranges_) bits |= *other++;
}

void DocumentSet::Remove(const uint64_t* other) {
  for (uint64_t& bits : ranges_) bits &= ~*other++;
}

void DocumentSet::IntersectWith(const uint64_t* other) {
  for (uint64_t& bits : ranges_) bits &= *other++;
}

void DocumentSet::Invert() {
  for (uint64_t& bits : ranges_) bits = ~bits;
}

}  // namespace fieldstone::shard
