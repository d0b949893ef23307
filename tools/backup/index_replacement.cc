#include "tools/backup/index_replacement.h"

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/base/limits.h"
#include "common/base/locked_directory.h"
#include "common/base/status_macros.h"
#include "shard/storage/peer_mark_store.h"
#include "shard/storage/shard_directory.h"
#include "tools/embedded/data_directory.h"

namespace fieldstone::backup {
namespace {

namespace fs = std::filesystem;
using embedded::kLayoutFile;
using embedded::kRestoreStagingDirectory;

// Returns the names of the index's entries in `path`. LAYOUT, which makes it an index, comes first.
std::vector<std::string> ListIndexEntries(const fs::path& path) {
  std::vector<std::string> names = {kLayoutFile, LockedDirectory::GetStagedName(kLayoutFile)};
  for (int shard = 0; shard < kMaxShards; ++shard)
    names.push_back(embedded::GetShardDirectoryName(shard));
  names.emplace_back(shard::PeerMarkStore::kFileName);
  std::erase_if(names,
                [&](const std::string& name) { return !LockedDirectory::HasFile(path, name); });
  return names;
}

absl::Status CheckIsEmpty(const fs::path& path) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(path));
  for (const std::string& name : names) {
    if (name == kRestoreStagingDirectory || IsIgnorableEntry(name)) continue;
    return absl::FailedPreconditionError(
        absl::StrCat(path.string(), " holds other files, such as ", name,
                     ", and no index: give --data a new or empty directory"));
  }
  return absl::OkStatus();
}

absl::Status CheckContainsOnlyShardFiles(const fs::path& path) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(path));
  for (const std::string& name : names) {
    if (shard::ShardDirectory::IsReservedName(name) || IsIgnorableEntry(name)) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        (path / name).string(), " is not part of the index, and would be lost with it: move it"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReplaceIndex(const fs::path& path, bool overwrite,
                          const std::function<absl::Status(const fs::path&)>& build) {
  ASSIGN_OR_RETURN(const auto directory, LockedDirectory::Lock(path));
  const std::vector<std::string> old_entries = ListIndexEntries(path);
  if (old_entries.empty()) RETURN_IF_ERROR(CheckIsEmpty(path));
  if (!old_entries.empty() && !overwrite) {
    return absl::FailedPreconditionError(absl::StrCat(
        path.string(),
        " already holds an index: give a new or empty directory, or add --overwrite to "
        "replace all of it"));
  }
  // Each may be in use by a `fieldstone shard`.
  std::vector<std::unique_ptr<LockedDirectory>> old_shard_locks;
  for (const std::string& name : old_entries) {
    if (name.starts_with(kLayoutFile) || name == shard::PeerMarkStore::kFileName) continue;
    ASSIGN_OR_RETURN(old_shard_locks.emplace_back(), LockedDirectory::Lock(path / name));
    RETURN_IF_ERROR(CheckContainsOnlyShardFiles(path / name));
  }

  const fs::path staging = kRestoreStagingDirectory;
  RETURN_IF_ERROR(RemoveRecursively(path / staging));
  RETURN_IF_ERROR(CreateDirectories(path / staging));
  absl::Status status = build(path / staging);
  // If root restores, the service's user must still be able to write the files.
  if (status.ok()) status = CopyOwner(path, path / staging);
  if (!status.ok()) {
    RemoveRecursively(path / staging).IgnoreError();
    return status;
  }

  std::vector<std::string> new_entries = ListIndexEntries(path / staging);
  std::ranges::reverse(new_entries);
  for (const std::string& name : old_entries) {
    RETURN_IF_ERROR(directory->RenameEntry(name, staging / ("replaced-" + name)));
  }
  for (const std::string& name : new_entries)
    RETURN_IF_ERROR(directory->RenameEntry(staging / name, name));
  return RemoveRecursively(path / staging);
}

}  // namespace fieldstone::backup
