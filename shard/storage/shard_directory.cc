#include "shard/storage/shard_directory.h"

#include <string>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status_macros.h"
#include "shard/storage/peer_mark_store.h"

namespace fieldstone::shard {
namespace {

namespace fs = std::filesystem;

// The format is in a file, not a key, so that it is readable even if a newer RocksDB wrote the
// database.
constexpr const char* kFormatFile = "FORMAT";
constexpr const char* kFormatPrefix = "fieldstone shard format ";

std::string MakeFormatText(int format = kStorageFormat) {
  return absl::StrCat(kFormatPrefix, format, "\n");
}

}  // namespace

absl::StatusOr<std::unique_ptr<ShardDirectory>> ShardDirectory::Lock(const fs::path& path) {
  ASSIGN_OR_RETURN(std::unique_ptr<LockedDirectory> locked, LockedDirectory::Lock(path));
  std::unique_ptr<ShardDirectory> directory(new ShardDirectory(std::move(locked)));
  RETURN_IF_ERROR(ExistsAt(path) ? directory->ReadFormat() : directory->BeginCreation());
  return directory;
}

bool ShardDirectory::IsReservedName(const std::string& name) {
  return name == kDatabase || name == kStaging || name == kFormatFile || name == kMarkFile ||
         name == PeerMarkStore::kFileName || name == LockedDirectory::GetStagedName(kFormatFile);
}

bool ShardDirectory::ExistsAt(const fs::path& path) {
  return LockedDirectory::HasFile(path, kFormatFile);
}

absl::Status ShardDirectory::ReadFormat() {
  ASSIGN_OR_RETURN(const std::string text, directory_->ReadFile(kFormatFile));
  absl::string_view number = text;
  if (!absl::ConsumePrefix(&number, kFormatPrefix) || !absl::SimpleAtoi(number, &format_) ||
      format_ < 1) {
    return absl::FailedPreconditionError(absl::StrCat(
        (path() / kFormatFile).string(),
        " does not name a shard's format: give a shard's data directory, or a new one"));
  }
  if (format_ < kMinStorageFormat) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the data directory ", path().string(), " has shard format ", format_, ", expected ",
        kMinStorageFormat, " to ", kStorageFormat,
        ": no release wrote that format, so index the documents again into a new directory"));
  }
  if (format_ > kStorageFormat) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the data directory ", path().string(), " is of format ", format_,
        ", newer than this program's ", kStorageFormat, ": upgrade Fieldstone to open it"));
  }
  return absl::OkStatus();
}

absl::Status ShardDirectory::BeginCreation() const {
  std::error_code error;
  // A staged FORMAT file means that a crash interrupted an earlier creation.
  if (!LockedDirectory::HasStagedFile(path(), kFormatFile)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(path(), error)) {
      if (entry.path().filename() == "lost+found") continue;
      return absl::FailedPreconditionError(absl::StrCat(
          path().string(), " is not a shard's data directory, and is not empty (it holds '",
          entry.path().filename().string(), "'): give a new or empty directory"));
    }
  }
  if (error) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot list the data directory ", path().string(), ": ", error.message()));
  }
  return directory_->StageFile(kFormatFile, MakeFormatText());
}

absl::Status ShardDirectory::PrepareForWrites() {
  if (prepared_) return absl::OkStatus();
  RETURN_IF_ERROR(directory_->ResetSubdirectory(kStaging));
  if (format_ < kStorageFormat) {
    RETURN_IF_ERROR(is_new() ? directory_->CommitFile(kFormatFile)
                             : directory_->ReplaceFile(kFormatFile, MakeFormatText()));
    format_ = kStorageFormat;
  }
  prepared_ = true;
  return absl::OkStatus();
}

absl::Status ShardDirectory::AdoptDatabase(int format) {
  RETURN_IF_ERROR(directory_->ReplaceFile(kFormatFile, MakeFormatText(format)));
  return ReadFormat();
}

absl::Status ShardDirectory::Erase() {
  RETURN_IF_ERROR(directory_->ResetSubdirectory(kStaging));
  RETURN_IF_ERROR(directory_->UncommitFile(kFormatFile));
  format_ = 0;
  RETURN_IF_ERROR(directory_->RenameEntry(kDatabase, absl::StrCat(kStaging, "/erased")));
  return directory_->ResetSubdirectory(kStaging);
}

uint64_t ShardDirectory::GetDiskBytes() const {
  uint64_t bytes = 0;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(database(), error)) {
    const uint64_t size = entry.file_size(error);
    if (!error) bytes += size;  // A file may have been deleted since it was listed.
  }
  return bytes;
}

}  // namespace fieldstone::shard
