#pragma once

#include <cstdint>

#include "fieldstone/shard/v1/plan.pb.h"
#include "shard/query/derived_cache.h"
#include "shard/segment/column.h"

namespace fieldstone::shard {

// Computes what a boost adds to the scores of one segment's documents. Check the lease's status
// afterward.
class SegmentBoost {
 public:
  // The arguments must outlive this.
  SegmentBoost(const v1::BoostFunction& function, const Segment& segment, PageLease& lease)
      : function_(function),
        segment_(segment),
        column_(segment, static_cast<int>(function.attribute()), lease),
        lease_(lease) {}

  double weight() const { return function_.weight(); }
  double GetScore(uint32_t document) const { return function_.weight() * GetFraction(document); }

  // Returns each document's fraction of the weight as an impact list, so that pruning bounds the
  // boost like another term.
  DerivedCache::Handle GetBounds(DerivedCache& cache) const;

 private:
  // Returns the maximum over the values of `document`.
  double GetFraction(uint32_t document) const;

  const v1::BoostFunction& function_;
  const Segment& segment_;
  const Column column_;
  PageLease& lease_;
};

}  // namespace fieldstone::shard
