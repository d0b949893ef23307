#pragma once

#include <functional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fieldstone/v1/backup.pb.h"

namespace fieldstone {

// The blocking calls of BackupService, remote or in this process. The Client that MakeGrpcClient()
// returns also implements it. Thread-safe.
class BackupClient {
 public:
  using ChunkVisitor = std::function<absl::Status(const v1::ReadBackupFileResponse&)>;

  virtual ~BackupClient() = default;

  virtual absl::StatusOr<v1::BeginBackupResponse> BeginBackup(
      const v1::BeginBackupRequest& request) = 0;
  // Calls `visit` with each message of the stream, until that returns an error.
  virtual absl::Status ReadBackupFile(const v1::ReadBackupFileRequest& request,
                                      const ChunkVisitor& visit) = 0;
  virtual absl::StatusOr<v1::RenewBackupResponse> RenewBackup(
      const v1::RenewBackupRequest& request) = 0;
  virtual absl::StatusOr<v1::EndBackupResponse> EndBackup(const v1::EndBackupRequest& request) = 0;
};

}  // namespace fieldstone
