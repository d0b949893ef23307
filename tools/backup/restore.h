#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "common/api/retry.h"
#include "tools/backup/repository.h"
#include "tools/copy/collection_copier.h"
#include "tools/embedded/deployment.h"

// Restores a backup into a running server or a data directory, verifying every file that it reads.
namespace fieldstone::backup {

struct RestoreOptions {
  // The resources for each index that is opened. RestoreToDirectory() also takes the destination
  // and its shard count from here; zero means the backup's count.
  embedded::DeploymentOptions deployment;
  // The parent of the temporary directory that the backup is unpacked into for copying. For
  // RestoreToDirectory(), empty means inside the destination.
  std::filesystem::path scratch_directory;
  // Replaces the whole index of a data directory, or the restored collections of a server.
  bool overwrite = false;
  // The collections for RestoreToServer() to restore. Empty means all.
  std::set<std::string> collections;
  RetryPolicy retry;
  // Required.
  ProgressCallback on_unpack_progress;
};

// Unpacks `generation` into a temporary directory, and copies its collections to `server` as
// copy::CopyCollections() does.
absl::Status RestoreToServer(const Repository& repository, const Generation& generation,
                             Client& server, const RestoreOptions& options,
                             copy::CopyListener& listener);

// Makes `generation` the index of a data directory, with the guarantees of ReplaceIndex(), and
// returns its status. Copies the shards' files if the shard count is unchanged; otherwise copies
// the documents, and reports that to `listener`.
absl::StatusOr<v1::GetStatusResponse> RestoreToDirectory(const Repository& repository,
                                                         const Generation& generation,
                                                         const RestoreOptions& options,
                                                         copy::CopyListener& listener);

}  // namespace fieldstone::backup
