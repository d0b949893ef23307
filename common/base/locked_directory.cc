#include "common/base/locked_directory.h"

#include <cerrno>
#include <fstream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "common/base/durable_file.h"
#include "common/base/status_macros.h"

namespace fieldstone {

namespace fs = std::filesystem;

absl::Status ToStorageStatus(const char* action, const fs::path& path, std::error_code error) {
  if (!error) return absl::OkStatus();
  const bool is_full = error.value() == ENOSPC || error.value() == EDQUOT || error.value() == EFBIG;
  return {is_full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kFailedPrecondition,
          FormatSystemError(action, path, error)};
}

absl::StatusOr<std::unique_ptr<LockedDirectory>> LockedDirectory::Lock(const fs::path& path) {
  RETURN_IF_ERROR(ToStorageStatus("make the data directory", path, CreateDirectoriesDurably(path)));
  FileDescriptor lock = FileDescriptor::OpenDirectory(path);
  if (!lock.valid()) {
    if (errno != ENOTDIR) {
      return ToStorageStatus("open the data directory", path, GetLastSystemError());
    }
    return absl::FailedPreconditionError(absl::StrCat(
        path.string(), " is a file: --data takes the directory that an index is kept in"));
  }
  const std::error_code error = lock.TryLock();
  if (error == std::errc::operation_would_block) {
    return absl::FailedPreconditionError(
        absl::StrCat(path.string(),
                     " is locked by another fieldstone process: if that is a server, give --server "
                     "HOST:PORT instead of --data; otherwise wait for it to end"));
  }
  RETURN_IF_ERROR(ToStorageStatus("lock the data directory", path, error));
  return std::unique_ptr<LockedDirectory>(new LockedDirectory(path, std::move(lock)));
}

bool LockedDirectory::HasFile(const fs::path& path, const std::string& name) {
  std::error_code ignored;
  return fs::exists(path / name, ignored);
}

bool LockedDirectory::HasStagedFile(const fs::path& path, const std::string& name) {
  return HasFile(path, GetStagedName(name));
}

std::string LockedDirectory::GetStagedName(const std::string& name) { return name + ".new"; }

absl::StatusOr<std::string> LockedDirectory::ReadFile(const std::string& name) const {
  const fs::path path = path_ / name;
  const std::ifstream file(path);
  if (!file) return ToStorageStatus("read", path, GetLastSystemError());
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

absl::Status LockedDirectory::StageFile(const std::string& name,
                                        const std::string& contents) const {
  const fs::path path = path_ / GetStagedName(name);
  return ToStorageStatus("write", path, WriteFileDurably(path, contents));
}

absl::Status LockedDirectory::CommitFile(const std::string& name) const {
  RETURN_IF_ERROR(ToStorageStatus("sync", path_, lock_.Sync()));
  return RenameEntry(GetStagedName(name), name);
}

absl::Status LockedDirectory::UncommitFile(const std::string& name) const {
  return RenameEntry(name, GetStagedName(name));
}

absl::Status LockedDirectory::ReplaceFile(const std::string& name,
                                          const std::string& contents) const {
  RETURN_IF_ERROR(StageFile(name, contents));
  return CommitFile(name);
}

absl::Status LockedDirectory::RenameEntry(const std::string& from, const std::string& to) const {
  return ToStorageStatus("write", path_ / to, RenameDurably(path_ / from, path_ / to));
}

absl::Status LockedDirectory::ResetSubdirectory(const std::string& name) const {
  const fs::path path = path_ / name;
  std::error_code error;
  fs::create_directory(path, error);
  RETURN_IF_ERROR(ToStorageStatus("make", path, error));
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
    fs::remove_all(entry.path(), error);
    if (error) break;
  }
  return ToStorageStatus("empty", path, error);
}

}  // namespace fieldstone
