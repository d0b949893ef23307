#include "broker/shard_client/remote/remote_backup_source.h"

#include <chrono>
#include <utility>

#include "broker/shard_client/remote/shard_link.h"

namespace fieldstone::broker {
namespace {

namespace wire = shard::v1;

// PinFiles waits for a flush and, on a replica, for it to catch up with its log.
constexpr std::chrono::seconds kPinFilesTimeout{60};
constexpr std::chrono::seconds kUpdateLeaseTimeout{10};

class RemoteBackupSource final : public BackupSource {
 public:
  explicit RemoteBackupSource(std::shared_ptr<ShardLink> link) : link_(std::move(link)) {}

  absl::StatusOr<wire::PinFilesResponse> PinFiles(const wire::PinFilesRequest& request) override {
    wire::PinFilesResponse response;
    RETURN_IF_ERROR(link_->CallUnary("/fieldstone.shard.v1.ShardBackupService/PinFiles", request,
                                     response, {Clock::now() + kPinFilesTimeout}));
    return response;
  }

  absl::Status ReadFile(const wire::ReadFileRequest& request, const Visit& visit) override {
    return link_->ReadStream("/fieldstone.shard.v1.ShardBackupService/ReadFile", request, visit,
                             {});
  }

  absl::Status UpdateLease(const wire::UpdateLeaseRequest& request) override {
    wire::UpdateLeaseResponse response;
    return link_->CallUnary("/fieldstone.shard.v1.ShardBackupService/UpdateLease", request,
                            response, {Clock::now() + kUpdateLeaseTimeout});
  }

 private:
  const std::shared_ptr<ShardLink> link_;
};

}  // namespace

std::shared_ptr<BackupSource> MakeRemoteBackupSource(std::shared_ptr<ShardLink> link) {
  return std::make_shared<RemoteBackupSource>(std::move(link));
}

}  // namespace fieldstone::broker
