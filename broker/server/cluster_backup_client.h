#pragma once

#include "common/api/backup_client.h"

namespace fieldstone::broker {

struct Cluster;

// Implements BackupService over a cluster's shards. Stateless, since the shards hold the leases.
// Thread-safe.
class ClusterBackupClient final : public BackupClient {
 public:
  // `cluster` must outlive this.
  explicit ClusterBackupClient(Cluster& cluster) : cluster_(cluster) {}

  absl::StatusOr<v1::BeginBackupResponse> BeginBackup(
      const v1::BeginBackupRequest& request) override;
  absl::Status ReadBackupFile(const v1::ReadBackupFileRequest& request,
                              const ChunkVisitor& visit) override;
  absl::StatusOr<v1::RenewBackupResponse> RenewBackup(
      const v1::RenewBackupRequest& request) override;
  absl::StatusOr<v1::EndBackupResponse> EndBackup(const v1::EndBackupRequest& request) override;

 private:
  Cluster& cluster_;
};

}  // namespace fieldstone::broker
