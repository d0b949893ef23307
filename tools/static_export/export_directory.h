#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file_descriptor.h"
#include "common/base/json_object.h"

namespace fieldstone::static_search {

// Atomically replaces the export in a directory. Not thread-safe.
//
// Files that must be consistent with each other go into a version directory named after their hash,
// which browsers may cache forever. The manifest names that directory, so renaming the manifest
// switches from one complete export to the next. Files that no export wrote are left alone.
class ExportDirectory {
 public:
  // Creates the directory if necessary, and locks it. Returns FAILED_PRECONDITION if it is neither
  // empty nor an export, or if another export holds the lock.
  static absl::StatusOr<std::unique_ptr<ExportDirectory>> Open(const std::filesystem::path& path);

  // Without a successful Commit(), restores the directory's previous state.
  ~ExportDirectory();

  // Stages a file for the version directory.
  absl::Status AddVersionedFile(const std::string& name, std::string_view bytes);
  // Stages a file for the root, where it must also work with the previous and the next export.
  absl::Status AddRootFile(const std::string& name, std::string_view bytes);

  // Publishes the staged files under a manifest with `settings`, and removes the previous export.
  absl::Status Commit(JsonObject settings);

  uint64_t file_count() const { return versioned_names_.size() + root_names_.size(); }
  uint64_t byte_count() const { return byte_count_; }

 private:
  ExportDirectory(std::filesystem::path path, FileDescriptor lock, bool is_new);

  absl::Status StageFile(const std::string& name, std::string_view bytes);
  absl::Status PublishFile(const std::string& name, const std::filesystem::path& directory) const;
  absl::Status SyncFileSystem() const;

  const std::filesystem::path path_;
  const std::filesystem::path staging_;
  const FileDescriptor lock_;
  const bool is_new_;
  std::vector<std::string> versioned_names_;
  std::vector<std::string> root_names_;
  uint64_t byte_count_ = 0;
  uint64_t hash_ = 0;
  // The paths that Commit() has created and that no manifest refers to yet.
  std::vector<std::filesystem::path> uncommitted_paths_;
};

}  // namespace fieldstone::static_search
