#pragma once

#include <span>

#include "absl/status/status.h"
#include "shard/index/change.h"
#include "shard/storage/document_batch.h"

namespace fieldstone::shard {

// Adds one collection's `changes` to `batch`, skipping those that are already stored, so a replica
// can replay its log from an earlier offset. With `log_changes`, each change other than a put gets
// a change log entry under its own sequence number, so that a change cursor is valid on every
// replica. Returns DATA_LOSS unless the sequence numbers increase.
absl::Status ReplayChanges(std::span<const Change> changes, bool log_changes, DocumentBatch& batch);

}  // namespace fieldstone::shard
