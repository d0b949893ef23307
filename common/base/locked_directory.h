#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file_descriptor.h"

namespace fieldstone {

// Returns OK if `error` is unset. Otherwise the message names `action` and `path`, and the code is
// RESOURCE_EXHAUSTED if the disk is full and FAILED_PRECONDITION if not.
absl::Status ToStorageStatus(const char* action, const std::filesystem::path& path,
                             std::error_code error);

// A data directory that this process has locked exclusively, and the small marker files in it. A
// marker file is updated in two durable steps, stage and commit, so a crash leaves either the old
// or the new contents. Errors are those of ToStorageStatus().
class LockedDirectory {
 public:
  // Durably creates the directory and its parents if they are missing. Does not wait for the lock.
  static absl::StatusOr<std::unique_ptr<LockedDirectory>> Lock(const std::filesystem::path& path);

  // Whether the directory at `path`, locked or not, has the file `name`, or has it staged.
  static bool HasFile(const std::filesystem::path& path, const std::string& name);
  static bool HasStagedFile(const std::filesystem::path& path, const std::string& name);
  // Returns "NAME.new", the name of the file while it is staged.
  static std::string GetStagedName(const std::string& name);

  LockedDirectory(const LockedDirectory&) = delete;
  LockedDirectory& operator=(const LockedDirectory&) = delete;

  const std::filesystem::path& path() const { return path_; }

  absl::StatusOr<std::string> ReadFile(const std::string& name) const;
  // Durably writes `contents` to NAME.new.
  absl::Status StageFile(const std::string& name, const std::string& contents) const;
  // Makes the directory's other entries durable, then durably renames NAME.new to NAME.
  absl::Status CommitFile(const std::string& name) const;
  // Durably renames NAME back to NAME.new.
  absl::Status UncommitFile(const std::string& name) const;
  // StageFile(), then CommitFile().
  absl::Status ReplaceFile(const std::string& name, const std::string& contents) const;

  // Durably renames an entry of the directory.
  absl::Status RenameEntry(const std::string& from, const std::string& to) const;

  // Creates the subdirectory `name`, or empties it if it exists, which needs no free space.
  absl::Status ResetSubdirectory(const std::string& name) const;

 private:
  LockedDirectory(std::filesystem::path path, FileDescriptor lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  const std::filesystem::path path_;
  const FileDescriptor lock_;
};

}  // namespace fieldstone
