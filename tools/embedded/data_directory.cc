#include "tools/embedded/data_directory.h"

#include <sstream>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/file.h"
#include "common/base/status_macros.h"
#include "shard/storage/shard_directory.h"

namespace fieldstone::embedded {
namespace {

namespace fs = std::filesystem;
using shard::ShardDirectory;

constexpr char kFormatKey[] = "fieldstone-layout";
constexpr char kShardsKey[] = "shards";
constexpr char kGrownKey[] = "grown-from";
constexpr int kLayoutFormat = 1;

template <typename... Parts>
absl::Status DirectoryError(const fs::path& path, const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(path.string(), " ", parts...));
}

absl::Status FileSystemError(const fs::path& path, const char* action, std::error_code error) {
  return DirectoryError(path, "cannot be ", action, ": ", error.message());
}

absl::Status NoIndexError(const fs::path& path) {
  return absl::NotFoundError(absl::StrCat("there is no index in ", path.string(),
                                          ": check the path, or make one with `fieldstone index "
                                          "--data ",
                                          path.string(), " FILE`"));
}

std::string FormatLayout(int shard_count, int initial_shard_count) {
  return absl::StrCat(kFormatKey, " ", kLayoutFormat, "\n", kShardsKey, " ", shard_count, "\n",
                      shard_count == initial_shard_count
                          ? ""
                          : absl::StrCat(kGrownKey, " ", initial_shard_count, "\n"));
}

}  // namespace

std::string GetShardDirectoryName(int shard) { return absl::StrCat("shard-", shard); }

absl::StatusOr<DataDirectory> DataDirectory::Open(const fs::path& path, int shard_count,
                                                  bool create_if_missing) {
  std::error_code ignored;
  if (!create_if_missing && !fs::exists(path, ignored)) return NoIndexError(path);
  ASSIGN_OR_RETURN(std::unique_ptr<LockedDirectory> locked, LockedDirectory::Lock(path));
  DataDirectory directory(std::move(locked));
  if (LockedDirectory::HasFile(path, kLayoutFile)) {
    RETURN_IF_ERROR(directory.ReadLayout());
    RETURN_IF_ERROR(directory.CheckShards(shard_count));
    return directory;
  }
  RETURN_IF_ERROR(directory.CheckIsUnused());
  if (!create_if_missing) return NoIndexError(path);
  RETURN_IF_ERROR(directory.BeginCreation(shard_count == 0 ? 1 : shard_count));
  return directory;
}

bool DataDirectory::ExistsAt(const fs::path& path) {
  return LockedDirectory::HasFile(path, kLayoutFile) ||
         LockedDirectory::HasStagedFile(path, kLayoutFile);
}

DataDirectory::DataDirectory(std::unique_ptr<LockedDirectory> directory)
    : path_(directory->path()), directory_(std::move(directory)) {}

fs::path DataDirectory::GetShardPath(int shard) const {
  return path_ / GetShardDirectoryName(shard);
}

absl::Status DataDirectory::ReadLayout() {
  ASSIGN_OR_RETURN(const std::string layout, directory_->ReadFile(kLayoutFile));
  std::istringstream file(layout);
  std::string format_key;
  std::string shards_key;
  int format = 0;
  file >> format_key >> format >> shards_key >> shard_count_;
  if (std::string key; !(file >> key >> initial_shard_count_) || key != kGrownKey)
    initial_shard_count_ = shard_count_;
  if (format_key == kFormatKey && format > kLayoutFormat) {
    return DirectoryError(path_, "is of a newer format (", format, ") than this program reads (",
                          kLayoutFormat, "): upgrade fieldstone");
  }
  if (format_key != kFormatKey || format != kLayoutFormat || shards_key != kShardsKey ||
      shard_count_ < 1 || shard_count_ > kMaxShards) {
    return DirectoryError(path_ / kLayoutFile,
                          "is damaged: restore it from a backup, or index into a new directory");
  }
  return absl::OkStatus();
}

absl::Status DataDirectory::CheckShards(int expected_count) const {
  // Accept any earlier count, so that a service's --shards stays valid after shards are added.
  if (expected_count != 0 &&
      (expected_count < initial_shard_count_ || expected_count > shard_count_)) {
    return DirectoryError(
        path_, "was made with --shards ", initial_shard_count_, ", not ", expected_count,
        ": leave --shards out; only `fieldstone reshard` changes the number in use");
  }
  for (int shard = 0; shard < shard_count_; ++shard) {
    if (!ShardDirectory::ExistsAt(GetShardPath(shard))) {
      return DirectoryError(
          GetShardPath(shard),
          "is missing or empty, and its documents with it: put it back, or index into "
          "a new directory");
    }
  }
  return absl::OkStatus();
}

absl::Status DataDirectory::CheckIsUnused() const {
  if (LockedDirectory::HasFile(path_, kRestoreStagingDirectory)) {
    return DirectoryError(path_,
                          "holds a restore that did not finish: run `fieldstone restore` again");
  }
  if (LockedDirectory::HasStagedFile(path_, kLayoutFile)) return absl::OkStatus();
  if (ShardDirectory::ExistsAt(path_)) {
    return DirectoryError(path_, "holds one shard of a cluster: run `fieldstone shard --data ",
                          path_.string(), "` and reach it through `fieldstone broker`");
  }
  if (ShardDirectory::ExistsAt(GetShardPath(0))) {
    return DirectoryError(path_, "holds shards but no ", kLayoutFile,
                          " file: put that back, or serve each with `fieldstone shard`");
  }
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, error)) {
    const std::string name = entry.path().filename();
    if (IsIgnorableEntry(name)) continue;
    return DirectoryError(
        path_, "holds other files, such as ", name,
        ", and no index: give --data a new or empty directory, or that of an index");
  }
  return error ? FileSystemError(path_, "listed", error) : absl::OkStatus();
}

absl::Status DataDirectory::BeginCreation(int shard_count) {
  for (int shard = 0; shard < kMaxShards; ++shard) {
    std::error_code error;
    fs::remove_all(GetShardPath(shard), error);  // Left by an interrupted creation.
    if (error) return FileSystemError(GetShardPath(shard), "removed", error);
  }
  initial_shard_count_ = shard_count_ = shard_count;
  creating_ = true;
  return directory_->StageFile(kLayoutFile, FormatLayout(shard_count, shard_count));
}

absl::Status DataDirectory::FinishCreation() {
  return std::exchange(creating_, false) ? directory_->CommitFile(kLayoutFile) : absl::OkStatus();
}

absl::Status DataDirectory::AddShard() {
  RETURN_IF_ERROR(
      directory_->ReplaceFile(kLayoutFile, FormatLayout(shard_count_ + 1, initial_shard_count_)));
  ++shard_count_;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<fs::path>> ListShardDirectories(const fs::path& path) {
  if (ShardDirectory::ExistsAt(path)) return std::vector{path};
  ASSIGN_OR_RETURN(const DataDirectory directory,
                   DataDirectory::Open(path, /*shard_count=*/0, /*create_if_missing=*/false));
  std::vector<fs::path> paths(directory.shard_count());
  for (int i = 0; i < directory.shard_count(); ++i) paths[i] = directory.GetShardPath(i);
  return paths;
}

}  // namespace fieldstone::embedded
