#include "shard/query/score_bounds.h"

#include <algorithm>

#include "shard/segment/impact_list.h"

namespace fieldstone::shard {

SaturationBound SaturationBound::FromDrift(ImpactDrift drift) {
  constexpr double kTangentPoint = 0.6;
  const double r = drift.max_ratio;
  const double divisor = 1 + (r - 1) * kTangentPoint;
  const double slope = r / (divisor * divisor);
  return {slope, slope * (r - 1) * kTangentPoint * kTangentPoint};
}

double GetMinSaturation(uint8_t impact, ImpactDrift drift) {
  // Far more than the rounding errors of a score, and far less than one step of an impact.
  constexpr double kMargin = 1 - 1e-9;
  const double saturation = std::max(impact - 1, 0) / double{kMaxImpact};
  return kMargin * drift.min_ratio * saturation / (1 + (drift.min_ratio - 1) * saturation);
}

void BoundScale::SetListWeight(double weight, SaturationBound saturation,
                               WeightedList& list) const {
  list.scale = static_cast<uint16_t>(weight * saturation.slope * units_ * 256 / kMaxImpact + 1);
  // One more for the product, which the kernels round down.
  list.offset = static_cast<uint16_t>(weight * saturation.intercept * units_ + 2);
}

uint32_t BoundScale::ToThreshold(RankKey key) const {
  constexpr double kUnreachable = 0x10000;
  const Rank rank = DecodeRank(key);
  // Unlike std::clamp, this never yields NaN, which corrupt lengths can produce.
  const double bound = std::min(std::max(1.0, rank.score * units_), kUnreachable);
  return static_cast<uint32_t>(rank.exact_title ? kUnreachable : bound);
}

}  // namespace fieldstone::shard
