#pragma once

#include <cstdint>

#include "common/scoring/profile.h"
#include "shard/query/derived_cache.h"
#include "shard/segment/compute_impacts.h"
#include "shard/segment/term_record.h"

namespace fieldstone::shard {

// Returns a view of the field lengths of `segment`, which reads under `lease`.
inline auto MakeLengthTable(const Segment& segment, PageLease& lease) {
  return LengthTable{segment.length_rows(), [&segment, &lease](uint32_t document) {
                       return segment.GetLengthRow(document, lease);
                     }};
}

// Returns impacts that a segment does not store: those under another `profile`, or of a single
// `field`. The list has only the documents in which the term scores. Like stored impacts, they are
// relative to the segment's impact_totals(). Check the status of `lease` afterward.
DerivedCache::Handle DeriveImpacts(const Segment& segment, const TermRecord& record,
                                   const Profile& profile, int field, DerivedCache& cache,
                                   PageLease& lease);

}  // namespace fieldstone::shard
