#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "broker/catalog/cluster_view.h"

// Detects shards that have lost acknowledged writes, by comparing the shards' descriptions.
namespace fieldstone::broker {

// The result of checking one shard for lost writes.
struct WriteLoss {
  // OK if the shard has all its writes, or did not answer.
  absl::Status error;
  // A mark of the shard that its history lacks, if that is the evidence.
  std::optional<shard::v1::HighWaterMark> missing_mark;
};

// Returns the id of the restore that all `members` come from, or zero if they have none in common
// or one did not respond.
uint64_t FindCommonRestoreId(ShardDescriptions members);

// Compares each member with the marks that any member holds, with those in `broker_marks`, and with
// the newest catalog. The result is parallel to `members`.
std::vector<WriteLoss> FindWriteLosses(ShardDescriptions members,
                                       const shard::v1::MarkTable& broker_marks);

}  // namespace fieldstone::broker
