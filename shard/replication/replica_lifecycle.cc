#include "shard/replication/replica_lifecycle.h"

#include <memory>

#include "common/base/status_macros.h"
#include "shard/storage/identity_store.h"
#include "shard/storage/shard_directory.h"

namespace fieldstone::replication {

absl::Status RunReplica(const std::filesystem::path& directory, shard::Resources& resources,
                        const shard::ShardOptions& options, const cluster::KafkaSettings& kafka,
                        int shard_number,
                        absl::FunctionRef<absl::StatusOr<ServeOutcome>(Replica&)> serve) {
  while (true) {
    ASSIGN_OR_RETURN(std::unique_ptr<Replica> replica,
                     Replica::Open(directory, resources, options, kafka, shard_number));
    ASSIGN_OR_RETURN(const ServeOutcome outcome, serve(*replica));
    if (outcome == ServeOutcome::kShutdown) return absl::OkStatus();
    replica.reset();  // Releases the directory's lock.
    ASSIGN_OR_RETURN(const auto locked_directory, shard::ShardDirectory::Lock(directory));
    RETURN_IF_ERROR(locked_directory->Erase());
  }
}

absl::Status LeaveCluster(const std::filesystem::path& directory, shard::Resources& resources) {
  ASSIGN_OR_RETURN(const auto database, shard::Database::Open(directory, resources));
  return shard::IdentityStore(*database).DetachFromLog();
}

}  // namespace fieldstone::replication
