#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/limits.h"
#include "common/base/locked_directory.h"

namespace fieldstone::embedded {

inline constexpr char kLayoutFile[] = "LAYOUT";
// The subdirectory in which a restore builds the index that will replace the directory's.
inline constexpr char kRestoreStagingDirectory[] = "unfinished-restore";

std::string GetShardDirectoryName(int shard);

// The directory of an embedded deployment, locked against other processes while this object exists.
// It contains shard-0, shard-1, ... and a LAYOUT file with their count. Not thread-safe.
//
// Until the shards of a new directory exist, that file is named LAYOUT.new. So an interrupted
// creation, which holds no documents, is never mistaken for an index that has lost a shard.
class DataDirectory {
 public:
  // `shard_count` is the expected count; zero means the stored count, or one for a new directory.
  // Unless `create_if_missing`, nothing is created or modified, and a missing index is NOT_FOUND.
  static absl::StatusOr<DataDirectory> Open(const std::filesystem::path& path, int shard_count,
                                            bool create_if_missing);

  // Returns whether `path` is a data directory, as opposed to one shard's directory.
  static bool ExistsAt(const std::filesystem::path& path);

  int shard_count() const { return shard_count_; }
  std::filesystem::path GetShardPath(int shard) const;

  // Commits the LAYOUT file of a new directory. Call it after every shard has been opened, and
  // before any is written to.
  absl::Status FinishCreation();
  // Durably increments the shard count. Call it after the new shard has been opened.
  absl::Status AddShard();

 private:
  explicit DataDirectory(std::unique_ptr<LockedDirectory> directory);

  absl::Status ReadLayout();
  absl::Status CheckShards(int expected_count) const;
  absl::Status CheckIsUnused() const;
  absl::Status BeginCreation(int shard_count);

  std::filesystem::path path_;
  std::unique_ptr<LockedDirectory> directory_;
  int shard_count_ = 0;
  // The count at creation, before re-indexing added shards.
  int initial_shard_count_ = 0;
  bool creating_ = false;
};

// Returns `path` itself if it is one shard's directory, and otherwise the shard directories of the
// data directory there, in order. Fails as DataDirectory::Open() does.
absl::StatusOr<std::vector<std::filesystem::path>> ListShardDirectories(
    const std::filesystem::path& path);

}  // namespace fieldstone::embedded
