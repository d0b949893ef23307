#include "common/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "common/base/durable_file.h"
#include "common/base/status_macros.h"

namespace fieldstone {
namespace {

namespace fs = std::filesystem;

constexpr size_t kFileChunkBytes = 256 << 10;

// Returns OK if `error` is unset.
absl::Status ToFileStatus(const char* action, const fs::path& path, std::error_code error) {
  if (!error) return absl::OkStatus();
  return {error == std::errc::no_such_file_or_directory ? absl::StatusCode::kNotFound
                                                        : absl::StatusCode::kFailedPrecondition,
          FormatSystemError(action, path, error)};
}

}  // namespace

absl::StatusOr<File> File::Open(const fs::path& path, Mode mode) {
  // Without O_NONBLOCK, opening a named pipe would block.
  int flags = O_NOFOLLOW | O_NONBLOCK;
  if (mode != Mode::kRead) flags |= O_RDWR | O_CREAT;
  if (mode == Mode::kCreate) flags |= O_EXCL;
  FileDescriptor descriptor = FileDescriptor::Open(path, flags);
  struct stat attributes = {};
  const bool opened = descriptor.valid() && fstat(descriptor.get(), &attributes) == 0;
  if (!opened && errno != ELOOP) return ToFileStatus("open", path, GetLastSystemError());
  if (!S_ISREG(attributes.st_mode)) {
    return absl::FailedPreconditionError(path.string() + " is not a regular file");
  }
  return File(path, std::move(descriptor), attributes.st_size);
}

absl::Status File::Read(const ChunkConsumer& consume) const {
  std::string buffer(kFileChunkBytes, '\0');
  for (uint64_t offset = 0;;) {
    size_t byte_count = 0;
    RETURN_IF_ERROR(ToFileStatus("read", path_, descriptor_.ReadAt(offset, buffer, byte_count)));
    if (byte_count == 0) return absl::OkStatus();
    RETURN_IF_ERROR(consume(std::string_view(buffer).substr(0, byte_count)));
    offset += byte_count;
  }
}

absl::StatusOr<std::string> File::ReadAll(size_t max_bytes) const {
  if (size_ > max_bytes) {
    return absl::FailedPreconditionError(absl::StrCat(path_.string(), " is too large: ", size_,
                                                      " bytes, expected at most ", max_bytes));
  }
  std::string contents;
  RETURN_IF_ERROR(Read([&contents](std::string_view chunk) {
    contents.append(chunk);
    return absl::OkStatus();
  }));
  return contents;
}

absl::Status File::Append(std::string_view bytes) const {
  return ToFileStatus("write", path_, descriptor_.Append(bytes));
}

absl::Status File::Sync() const { return ToFileStatus("write", path_, descriptor_.Sync()); }

absl::StatusOr<bool> File::TryLock(int offset, Lock lock) const {
  struct flock range = {.l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
  if (lock != Lock::kNone) range.l_type = lock == Lock::kShared ? F_RDLCK : F_WRLCK;
  if (fcntl(descriptor_.get(), F_OFD_SETLK, &range) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  return ToFileStatus("lock", path_, GetLastSystemError());
}

absl::Status CreateDirectories(const fs::path& path) {
  std::error_code ignored;
  fs::path ancestor = path;
  while (ancestor.has_relative_path() && !fs::exists(ancestor, ignored)) {
    ancestor = ancestor.parent_path();
  }
  if (!ancestor.empty() && !fs::is_directory(ancestor, ignored)) {
    return absl::FailedPreconditionError(ancestor.string() + " is a file, not a directory");
  }
  return ToFileStatus("make", path, CreateDirectoriesDurably(path));
}

absl::Status CreatePrivateDirectory(const fs::path& path) {
  RETURN_IF_ERROR(CreateDirectories(path));
  std::error_code error;
  fs::permissions(path, fs::perms::owner_all, error);
  // Some mounts, such as those of object stores, have fixed permissions.
  const bool has_fixed_permissions =
      error == std::errc::operation_not_permitted || error == std::errc::not_supported;
  return has_fixed_permissions ? absl::OkStatus() : ToFileStatus("protect", path, error);
}

absl::Status CopyOwner(const fs::path& reference, const fs::path& path) {
  struct stat attributes = {};
  if (stat(reference.c_str(), &attributes) != 0) {
    return ToFileStatus("read", reference, GetLastSystemError());
  }
  if (geteuid() != 0 || attributes.st_uid == 0) return absl::OkStatus();
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error);
       entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (lchown(entry->path().c_str(), attributes.st_uid, attributes.st_gid) != 0) {
      return ToFileStatus("change the owner of", entry->path(), GetLastSystemError());
    }
  }
  return ToFileStatus("list", path, error);
}

absl::Status SyncDirectory(const fs::path& path) {
  const FileDescriptor directory = FileDescriptor::OpenDirectory(path);
  return ToFileStatus("sync", path, directory.valid() ? directory.Sync() : GetLastSystemError());
}

absl::StatusOr<std::vector<std::string>> ListDirectory(const fs::path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  RETURN_IF_ERROR(ToFileStatus("list", path, error));
  return names;
}

bool IsIgnorableEntry(const std::string& name) {
  return name == "lost+found" || name.starts_with('.');
}

absl::Status RenamePath(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  return ToFileStatus("write", to, error);
}

absl::Status RemoveRecursively(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  return ToFileStatus("remove", path, error);
}

}  // namespace fieldstone
