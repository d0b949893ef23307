#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "common/schema/schema.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {

// Format 3 differs from kSegmentFormat only in that `number` columns round integers to doubles,
// and `time` columns round the last instant of a day up to midnight.
inline bool IsReadableSegmentFormat(uint32_t format) {
  return format == kSegmentFormat || format == 3;
}

// Returns FAILED_PRECONDITION if `segment`, of a readable `format`, must be rebuilt from its
// documents.
absl::Status CheckSegmentIsCurrent(const Segment& segment, uint32_t format, const Schema& schema);

}  // namespace fieldstone::shard
