#include "shard/backup_leases.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/checksum.h"
#include "common/base/excerpt.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "shard/storage/pinned_files.h"
#include "shard/storage/shard_directory.h"

namespace fieldstone::shard {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

}  // namespace

BackupLeases::BackupLeases(PinFunction pin, std::chrono::milliseconds duration)
    : pin_(std::move(pin)), duration_(duration) {}

absl::StatusOr<v1::PinFilesResponse> BackupLeases::PinFiles(const v1::PinFilesRequest& request) {
  ASSIGN_OR_RETURN(std::unique_ptr<PinnedFiles> pinned, pin_(request));
  v1::PinFilesResponse response;
  fieldstone::v1::ShardFiles& listing = *response.mutable_files();
  listing.mutable_lease()->set_id(GenerateRandomId());
  listing.set_storage_format(kStorageFormat);
  for (const auto& [name, file] : pinned->files()) {
    fieldstone::v1::BackupFile& listed = *listing.add_files();
    listed.set_name(name);
    listed.set_size_bytes(file.size);
    listed.set_table_id(file.table_id);
  }
  const MutexLock lock(mutex_);
  // Evict rather than reject, so that the leases of killed backups cannot block a new one.
  if (leases_.size() == kMaxLeases) {
    leases_.erase(std::ranges::min_element(leases_, {},
                                           [](const auto& entry) { return entry.second.expiry; }));
  }
  leases_[listing.lease().id()] = {.pinned = std::move(pinned), .expiry = Clock::now() + duration_};
  return response;
}

absl::StatusOr<std::shared_ptr<const PinnedFiles>> BackupLeases::Renew(uint64_t id) {
  const MutexLock lock(mutex_);
  const auto found = leases_.find(id);
  if (found == leases_.end()) {
    return absl::NotFoundError(
        "the shard has released the backup's files, because it restarted or their lease expired: "
        "take the backup again");
  }
  found->second.expiry = Clock::now() + duration_;
  return found->second.pinned;
}

absl::Status BackupLeases::ReadFile(const v1::ReadFileRequest& request, const Visit& visit) {
  Checksum checksum;
  uint64_t offset = 0;
  v1::ReadFileResponse response;
  // No reference to the files is held while `visit` runs, since it can block indefinitely.
  const auto read_chunk = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto pinned, Renew(request.lease_id()));
    const auto file = pinned->files().find(request.name());
    if (file == pinned->files().end()) {
      return absl::NotFoundError(
          absl::StrCat("the backup has no file ", QuoteExcerpt(request.name())));
    }
    fieldstone::v1::FileChunk& chunk = *response.mutable_chunk();
    RETURN_IF_ERROR(file->second.Read(offset, kChunkBytes, *chunk.mutable_data()));
    checksum.Add(chunk.data());
    offset += chunk.data().size();
    if (offset == file->second.size) chunk.set_checksum(checksum.ToHex());
    return absl::OkStatus();
  };
  for (bool last = false; !last;) {
    RETURN_IF_ERROR(read_chunk());
    last = !response.chunk().checksum().empty();
    RETURN_IF_ERROR(visit(response));
  }
  return absl::OkStatus();
}

absl::Status BackupLeases::UpdateLease(const v1::UpdateLeaseRequest& request) {
  if (!request.end()) return Renew(request.lease_id()).status();
  const MutexLock lock(mutex_);
  leases_.erase(request.lease_id());
  return absl::OkStatus();
}

void BackupLeases::Expire() {
  const MutexLock lock(mutex_);
  std::erase_if(leases_, [](const auto& entry) { return entry.second.expiry < Clock::now(); });
}

}  // namespace fieldstone::shard
