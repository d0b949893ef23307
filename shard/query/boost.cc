#include "shard/query/boost.h"

#include <algorithm>
#include <memory>
#include <string>

#include "common/base/sortable_number.h"
#include "common/query/search_options.h"

namespace fieldstone::shard {

double SegmentBoost::GetFraction(uint32_t document) const {
  double fraction = 0;
  column_.ForEachOrdinal(document, [&](uint32_t ordinal) {
    fraction = std::max(fraction,
                        ComputeBoostFraction(function_, DecodeDouble(column_.GetValue(ordinal))));
  });
  return fraction;
}

DerivedCache::Handle SegmentBoost::GetBounds(DerivedCache& cache) const {
  v1::BoostFunction unweighted = function_;
  unweighted.clear_weight();
  DerivedCache::Key key(DerivedCache::Kind::kBoost, segment_);
  unweighted.AppendToString(&key.bytes);
  return cache.Get(key, lease_, [this] {
    constexpr uint64_t kUnitsPerDocument = 4;
    Impacts impacts;
    for (uint32_t document = 0;
         document < segment_.doc_count() && lease_.meter().Charge(kUnitsPerDocument); ++document) {
      if (const double fraction = GetFraction(document); fraction > 0)
        impacts.Add(document, QuantizeImpact(fraction));
    }
    auto entry = std::make_shared<DerivedCache::Entry>();
    entry->SetList(impacts, segment_.block_count());
    return entry;
  });
}

}  // namespace fieldstone::shard
