#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "fieldstone/storage/v1/log.pb.h"
#include "shard/index/change.h"

namespace fieldstone::shard {

class PendingLogBatch;
class Shard;
class ShardState;

// The write path of a replicated shard, which stores nothing that has not been through its log.
// The leader resolves each write into changes and appends them to the log, and then every replica
// applies them. Reads go through Shard. A copyable view, which the shard must outlive. Thread-safe.
class ReplicaStore {
 public:
  explicit ReplicaStore(Shard& shard);

  // Zero until JoinLog().
  uint64_t shard_uid() const;
  uint64_t catalog_revision() const;

  // Durably adopts `uid`, which all replicas of a log share, and the initial `position`.
  absl::Status JoinLog(uint64_t uid, const storage::v1::LogPosition& position) const;
  // Returns an empty message if no position is stored.
  absl::StatusOr<storage::v1::LogPosition> ReadLogPosition() const;
  // A crash may roll the position back, but never leaves it ahead of the applied changes.
  absl::Status WriteLogPosition(const storage::v1::LogPosition& position) const;

  // Computes the result of Shard::Write(), and adds its changes to `log_batch` without storing
  // them.
  absl::StatusOr<v1::WriteResponse> ResolveWrite(const v1::WriteRequest& request,
                                                 PendingLogBatch& log_batch) const;
  // Stores `changes`, which must all be for one collection. Ignores those of a dropped collection.
  absl::Status ApplyChanges(std::span<const Change> changes) const;
  // Blocks until every applied change is searchable.
  absl::Status RefreshAll() const;
  // Shard::DeleteWhere(), passing each batch of deletions to `write` instead of Shard::Write().
  absl::StatusOr<v1::DeleteWhereResponse> DeleteWhere(
      const v1::DeleteWhereRequest& request,
      const std::function<absl::StatusOr<v1::WriteResponse>(const v1::WriteRequest&)>& write) const;

 private:
  ShardState* state_;
};

}  // namespace fieldstone::shard
