#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file_descriptor.h"

// File and directory operations that return absl::Status. Errors name the path, and are NOT_FOUND
// if it is missing and FAILED_PRECONDITION otherwise. A caller that needs other codes uses
// FileDescriptor and common/base/durable_file.h directly.
namespace fieldstone {

// Receives the next chunk of a file. An error stops the read, which returns it.
using ChunkConsumer = std::function<absl::Status(std::string_view)>;

// An open regular file. Open() never follows a symbolic link in the last path component.
class File {
 public:
  enum class Mode : uint8_t {
    kRead,
    // Reads and writes, and creates the file if it is missing.
    kUpdate,
    // Like kUpdate, but fails if the file exists.
    kCreate,
  };
  enum class Lock : uint8_t { kNone, kShared, kExclusive };

  static absl::StatusOr<File> Open(const std::filesystem::path& path, Mode mode);

  // The size in bytes when the file was opened.
  uint64_t size() const { return size_; }

  // Passes the whole file to `consume`, from offset 0.
  absl::Status Read(const ChunkConsumer& consume) const;
  // Fails if size() exceeds `max_bytes`.
  absl::StatusOr<std::string> ReadAll(size_t max_bytes) const;
  absl::Status Append(std::string_view bytes) const;
  absl::Status Sync() const;

  // Sets an open file description lock on the byte at `offset`, until the file is closed. Returns
  // false if a conflicting lock is held.
  absl::StatusOr<bool> TryLock(int offset, Lock lock) const;

 private:
  File(std::filesystem::path path, FileDescriptor descriptor, uint64_t size)
      : path_(std::move(path)), descriptor_(std::move(descriptor)), size_(size) {}

  std::filesystem::path path_;
  FileDescriptor descriptor_;
  uint64_t size_;
};

// Durably creates `path` and its missing parents.
absl::Status CreateDirectories(const std::filesystem::path& path);
// Also restricts `path` to its owner, if the file system supports that.
absl::Status CreatePrivateDirectory(const std::filesystem::path& path);
// If the process runs as root, gives everything below `path` the owner and group of `reference`.
absl::Status CopyOwner(const std::filesystem::path& reference, const std::filesystem::path& path);
absl::Status SyncDirectory(const std::filesystem::path& path);
// Returns the names of the entries, in no particular order.
absl::StatusOr<std::vector<std::string>> ListDirectory(const std::filesystem::path& path);
// Whether `name` is "lost+found" or hidden. A directory with only such entries, like a new volume
// or a Git checkout, counts as empty.
bool IsIgnorableEntry(const std::string& name);
// Not durable until SyncDirectory().
absl::Status RenamePath(const std::filesystem::path& from, const std::filesystem::path& to);
// Succeeds if `path` is missing.
absl::Status RemoveRecursively(const std::filesystem::path& path);

}  // namespace fieldstone
