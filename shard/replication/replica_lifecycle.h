#pragma once

#include <cstdint>
#include <filesystem>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "shard/replication/replica.h"

// Operations on a replica's data directory that outlast one Replica object.
namespace fieldstone::replication {

enum class ServeOutcome : uint8_t { kShutdown, kRebuild };

// Opens the replica in `directory` and passes it to `serve`, which serves it until shutdown or
// until Replica::must_rebuild(). After kRebuild, erases the directory and starts again, so that the
// replica rereads its log from the beginning. Returns OK after kShutdown, or the first error.
absl::Status RunReplica(const std::filesystem::path& directory, shard::Resources& resources,
                        const shard::ShardOptions& options, const cluster::KafkaSettings& kafka,
                        int shard_number,
                        absl::FunctionRef<absl::StatusOr<ServeOutcome>(Replica&)> serve);

// Permanently converts the replica in `directory`, which must not be open, into a shard without
// Kafka. It keeps its documents.
absl::Status LeaveCluster(const std::filesystem::path& directory, shard::Resources& resources);

}  // namespace fieldstone::replication
