#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/locked_directory.h"

namespace fieldstone::shard {

// The format version of the documents, their ids and the catalog. Segments have their own version.
inline constexpr int kStorageFormat = 3;
// The oldest format that can be opened. Format 1 was never released.
inline constexpr int kMinStorageFormat = 2;

// A shard's data directory, locked by this process, and its FORMAT file. The const methods are
// thread-safe.
class ShardDirectory {
 public:
  // Locks `path`, and initializes it if it is missing or empty. Returns FAILED_PRECONDITION if it
  // is already locked, has an unsupported format, or is not a shard's directory.
  static absl::StatusOr<std::unique_ptr<ShardDirectory>> Lock(const std::filesystem::path& path);

  // Whether `path` holds a shard that may have accepted writes.
  static bool ExistsAt(const std::filesystem::path& path);

  // Whether a shard creates an entry called `name` in its directory.
  static bool IsReservedName(const std::string& name);

  const std::filesystem::path& path() const { return directory_->path(); }
  std::filesystem::path database() const { return path() / kDatabase; }
  // The subdirectory for files that are still being written.
  std::filesystem::path staging() const { return path() / kStaging; }
  std::filesystem::path mark_file() const { return path() / kMarkFile; }

  // Whether the database has yet to be created. Otherwise a missing database is corruption, and
  // must not be mistaken for an empty shard.
  bool is_new() const { return format_ == 0; }

  // Upgrades FORMAT to kStorageFormat, and empties staging(). Must succeed after the database is
  // created and before its first write. Later calls do nothing.
  absl::Status PrepareForWrites();

  // Completes a new directory into which a database of `format` has been durably copied.
  absl::Status AdoptDatabase(int format);

  // Removes the database, atomically with respect to crashes.
  absl::Status Erase();

  uint64_t GetDiskBytes() const;

 private:
  static constexpr const char* kDatabase = "rocksdb";
  static constexpr const char* kStaging = "staging";
  static constexpr const char* kMarkFile = "HIGH_WATER_MARK";

  explicit ShardDirectory(std::unique_ptr<LockedDirectory> directory)
      : directory_(std::move(directory)) {}

  absl::Status ReadFormat();
  absl::Status BeginCreation() const;

  const std::unique_ptr<LockedDirectory> directory_;
  int format_ = 0;
  bool prepared_ = false;
};

}  // namespace fieldstone::shard
