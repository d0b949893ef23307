#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "shard/index/segment_set.h"

namespace fieldstone::shard {

// The overhead added to each document's JSON size, which also bounds a segment's document count.
inline constexpr size_t kBytesPerDocument = 64;

// Builds segments for `segment_set` from `documents`, starting at `first_sequence`. A segment is
// stored on disk if its JSON has at least `min_stored_bytes`. Calls `poll` regularly and stops at
// its first error. A failure leaves no file behind.
absl::StatusOr<std::vector<std::shared_ptr<const Segment>>> InvertDocuments(
    const DocumentSnapshot& documents, uint64_t first_sequence, const SegmentSet& segment_set,
    size_t min_stored_bytes, absl::FunctionRef<absl::Status()> poll = absl::OkStatus);

}  // namespace fieldstone::shard
