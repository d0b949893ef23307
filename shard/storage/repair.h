#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "shard/resources.h"

// The offline operations that change how a shard's writes compare with its high-water marks.
namespace fieldstone::shard {

// Repairs the database in `directory` if it is behind its own mark or its write-ahead log is
// corrupt: keeps the writes before the corruption and accepts the loss of the rest. Returns a
// description of the loss, or an empty string if no repair was needed. Can be rerun after a crash.
absl::StatusOr<std::string> RepairWriteAheadLog(const std::filesystem::path& directory,
                                                Resources& resources);

// Supersedes every mark that peers and brokers hold for the shard. Returns what was lost, if the
// directory has a record of that.
absl::StatusOr<std::string> AcceptLostWrites(const std::filesystem::path& directory,
                                             Resources& resources);

// Makes the database that was just unpacked in `directory` a shard without replicas, and a member
// of the restore `restore_id`.
absl::Status FinishRestore(const std::filesystem::path& directory, Resources& resources,
                           uint64_t restore_id);

}  // namespace fieldstone::shard
