#pragma once

#include <memory>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/schema/schema.h"
#include "shard/segment/live_segment.h"
#include "shard/segment/segment_writer.h"

namespace fieldstone::shard {

// Merges the live documents of `inputs`, which are adjacent and oldest first, into one segment with
// recomputed impacts. Returns null if there are none. Calls `checkpoint` every few microseconds of
// work, and stops with any error that it returns.
absl::StatusOr<std::shared_ptr<const Segment>> MergeSegments(
    const Schema& schema, std::span<const LiveSegment> inputs, SegmentWriterOptions target,
    absl::FunctionRef<absl::Status()> checkpoint);

}  // namespace fieldstone::shard
