#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fieldstone/shard/v1/shard_backup.pb.h"

namespace fieldstone {

// The files of one copy of a shard, in this process or another, for a backup. The methods are those
// of ShardBackupService, and block. Thread-safe.
class BackupSource {
 public:
  using Visit = std::function<absl::Status(shard::v1::ReadFileResponse&)>;

  virtual ~BackupSource() = default;

  virtual absl::StatusOr<shard::v1::PinFilesResponse> PinFiles(
      const shard::v1::PinFilesRequest& request) = 0;
  // Calls `visit` with each message of the stream, and stops at the first error that it returns.
  virtual absl::Status ReadFile(const shard::v1::ReadFileRequest& request, const Visit& visit) = 0;
  virtual absl::Status UpdateLease(const shard::v1::UpdateLeaseRequest& request) = 0;
};

// A complete copy of a shard: a replica, or the shard itself if it has none.
struct ShardCopy {
  // The replica's address; empty for a shard without replicas.
  std::string replica;
  // False if the last probe found it down, lagging or rebuilding.
  bool is_healthy = true;
  // Must not outlive the shard's client.
  std::shared_ptr<BackupSource> source;
};

}  // namespace fieldstone
