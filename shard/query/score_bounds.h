#pragma once

#include <cstdint>
#include <span>

#include "common/query/compiled_query.h"
#include "common/scoring/similarity.h"
#include "shard/query/top_k_queue.h"
#include "shard/segment/kernels/kernels.h"

namespace fieldstone::shard {

// A linear upper bound on a posting's saturation (the fraction of its term weight that it scores)
// under the current statistics, as a function of its saturation when its impact was computed.
struct SaturationBound {
  // A saturation s is x / (k + x), so multiplying x by r makes it r s / (1 + (r - 1) s). That is
  // concave for r >= 1 and so lies under its tangents; a tangent near the saturations of top hits
  // is far tighter than r s. An average of saturations, as in field-sum, is under the same line.
  static SaturationBound FromDrift(ImpactDrift drift);

  double slope = 1;
  double intercept = 0;
};

// Returns a lower bound on the current saturation of a posting with this `impact`.
double GetMinSaturation(uint8_t impact, ImpactDrift drift);

// Converts between scores and the kernels' 16-bit bounds, always rounding so that the bound of a
// document that reaches a score reaches that score's threshold.
class BoundScale {
 public:
  // `max_score` is positive, and is the sum of weight * (slope + intercept) over all lists.
  explicit BoundScale(double max_score) : units_(kUnits / max_score) {}

  void SetListWeight(double weight, SaturationBound saturation, WeightedList& list) const;

  // Returns at least 1, and more than 0xffff if no bound can reach `key`.
  uint32_t ToThreshold(RankKey key) const;

 private:
  // Leaves headroom for every list of the longest query to round up.
  static constexpr double kUnits = 0xffff - 4.0 * (kMaxQueryTerms + 2);

  double units_;
};

}  // namespace fieldstone::shard
