#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/base/work_meter.h"
#include "shard/segment/impact_list.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {

// A bitset over the documents of one segment, with one 64-bit word per range.
class DocumentSet {
 public:
  // Constructs an empty set.
  explicit DocumentSet(const Segment& segment) : ranges_(size_t{segment.block_count()} * kFanOut) {}
  static DocumentSet All(const Segment& segment);

  // Unused bits are 0 unless the set has been inverted.
  std::vector<uint64_t>& ranges() { return ranges_; }
  const std::vector<uint64_t>& ranges() const { return ranges_; }

  uint64_t Count() const;
  bool Contains(uint32_t document) const {
    return ((ranges_[document / kFanOut] >> document % kFanOut) & 1) != 0;
  }
  bool Intersects(const ImpactList& list) const;
  void Add(uint32_t document) { ranges_[document / kFanOut] |= uint64_t{1} << document % kFanOut; }
  void Remove(uint32_t document) {
    ranges_[document / kFanOut] &= ~(uint64_t{1} << document % kFanOut);
  }
  void Add(const ImpactList& list);

  // `other` has one word per range of the same segment.
  void Add(const uint64_t* other);
  void Remove(const uint64_t* other);
  void IntersectWith(const uint64_t* other);
  void Invert();

  // Calls `visit` with each document in ascending order. `visit` may remove that document.
  template <typename Visit>
  void ForEach(Visit visit) const {
    WorkMeter unlimited;
    ForEach(unlimited, visit);
  }

  // Like the above, but stops when `meter` is interrupted.
  template <typename Visit>
  void ForEach(WorkMeter& meter, Visit visit) const {
    for (uint32_t range = 0; range < ranges_.size(); ++range) {
      if (ranges_[range] != 0 && !meter.Charge(kFanOut)) return;
      for (uint64_t bits = ranges_[range]; bits != 0; bits &= bits - 1)
        visit(range * kFanOut + std::countr_zero(bits));
    }
  }

 private:
  std::vector<uint64_t> ranges_;
};

}  // namespace fieldstone::shard
