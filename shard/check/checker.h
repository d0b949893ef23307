#pragma once

#include <stop_token>

#include "absl/status/statusor.h"
#include "fieldstone/v1/collection.pb.h"
#include "shard/snapshot.h"

namespace fieldstone::shard {

// Verifies the on-disk segments of `snapshot` against its stored documents, and those against the
// id index, like Lucene's CheckIndex. Corruption is reported in the response. The only error is
// CANCELLED, soon after `stop` is requested.
//
// It reads all data about once, and bypasses the caches. It needs as much memory as a merge of the
// largest segment, plus 8 bytes per document of that segment.
absl::StatusOr<fieldstone::v1::CheckCollectionResponse> CheckSnapshot(const Snapshot& snapshot,
                                                                      const std::stop_token& stop);

}  // namespace fieldstone::shard
