#pragma once

#include <cstdint>
#include <stop_token>

#include "absl/status/statusor.h"
#include "shard/replication/topics.h"

namespace fieldstone::replication {

// Returns the random id that distinguishes a shard's log from any other topic that had its name. If
// the log has none, creates one or returns zero, according to `if_missing`.
absl::StatusOr<uint64_t> ReadOrCreateLogId(const Topics& topics, IfMissing if_missing,
                                           const std::stop_token& stop);

}  // namespace fieldstone::replication
