#pragma once

#include "fieldstone/shard/v1/plan.pb.h"
#include "shard/query/derived_cache.h"
#include "shard/query/document_set.h"
#include "shard/segment/live_segment.h"

namespace fieldstone::shard {

// Returns the live documents of `segment` that satisfy `condition`; all of them if its kind is
// unspecified. Each attribute comparison is cached separately, so filters can share it. `deletions`
// may be null. Check the status of `lease` afterward.
DocumentSet EvaluateFilter(const Segment& segment, const DeletedDocs* deletions,
                           const v1::Condition& condition, DerivedCache& cache, PageLease& lease);

}  // namespace fieldstone::shard
