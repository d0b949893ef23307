#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "common/shard_api/backup_source.h"

namespace fieldstone::shard {

class PinnedFiles;

// Keeps a shard's files pinned for the backups in progress, each under a lease. Thread-safe.
class BackupLeases final : public BackupSource {
 public:
  using PinFunction =
      std::function<absl::StatusOr<std::unique_ptr<PinnedFiles>>(const v1::PinFilesRequest&)>;

  static constexpr size_t kMaxLeases = 8;

  // A lease expires `duration` after its last use. A stalled reader does not renew it.
  BackupLeases(PinFunction pin, std::chrono::milliseconds duration);

  absl::StatusOr<v1::PinFilesResponse> PinFiles(const v1::PinFilesRequest& request) override;
  absl::Status ReadFile(const v1::ReadFileRequest& request, const Visit& visit) override;
  absl::Status UpdateLease(const v1::UpdateLeaseRequest& request) override;

  // Releases the expired leases. Call it periodically.
  void Expire();

 private:
  struct Lease {
    std::shared_ptr<const PinnedFiles> pinned;
    Deadline expiry;
  };

  absl::StatusOr<std::shared_ptr<const PinnedFiles>> Renew(uint64_t id);

  const PinFunction pin_;
  const std::chrono::milliseconds duration_;
  Mutex mutex_;
  std::map<uint64_t, Lease> leases_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::shard
