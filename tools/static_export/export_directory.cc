#include "tools/static_export/export_directory.h"

#include <algorithm>
#include <fstream>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/durable_file.h"
#include "common/base/hash.h"
#include "common/base/status_macros.h"

namespace fieldstone::static_search {
namespace {

namespace fs = std::filesystem;

constexpr char kManifestName[] = "fieldstone-export.json";
// Its presence also identifies a directory whose first export was killed.
constexpr char kStagingDirectoryName[] = ".fieldstone-export";
constexpr std::string_view kVersionDirectoryPrefix = "fieldstone-";
constexpr int kHashDigits = 16;

absl::Status MakeFileError(const char* action, const fs::path& path,
                           std::error_code error = GetLastSystemError()) {
  return absl::FailedPreconditionError(FormatSystemError(action, path, error));
}

bool IsVersionDirectoryName(std::string_view name) {
  return name.starts_with(kVersionDirectoryPrefix) &&
         name.size() == kVersionDirectoryPrefix.size() + kHashDigits &&
         std::ranges::all_of(name.substr(kVersionDirectoryPrefix.size()), absl::ascii_isxdigit);
}

}  // namespace

absl::StatusOr<std::unique_ptr<ExportDirectory>> ExportDirectory::Open(const fs::path& path) {
  std::error_code error;
  const bool is_new = fs::create_directories(path, error);
  if (error) return MakeFileError("create the directory", path, error);
  FileDescriptor lock = FileDescriptor::OpenDirectory(path);
  if (!lock.valid()) return MakeFileError("open", path);
  if (!fs::is_regular_file(path / kManifestName, error) &&
      !fs::is_directory(path / kStagingDirectoryName, error) && !fs::is_empty(path, error)) {
    return absl::FailedPreconditionError(absl::StrCat(
        path.string(), " is not empty, and holds no export: give a directory of its own, such as ",
        (path / "search").string()));
  }
  if (const std::error_code lock_error = lock.TryLock()) {
    if (lock_error != std::errc::operation_would_block) {
      return MakeFileError("lock", path, lock_error);
    }
    return absl::FailedPreconditionError(
        absl::StrCat(path.string(), " is in use by another export: wait for that to end"));
  }
  std::unique_ptr<ExportDirectory> directory(new ExportDirectory(path, std::move(lock), is_new));
  fs::create_directory(directory->staging_, error);
  if (error) return MakeFileError("write in", path, error);
  return directory;
}

ExportDirectory::ExportDirectory(fs::path path, FileDescriptor lock, bool is_new)
    : path_(std::move(path)),
      staging_(path_ / kStagingDirectoryName),
      lock_(std::move(lock)),
      is_new_(is_new) {}

ExportDirectory::~ExportDirectory() {
  std::error_code ignored;
  for (const fs::path& path : uncommitted_paths_) fs::remove_all(path, ignored);
  fs::remove_all(staging_, ignored);
  if (is_new_) fs::remove(path_, ignored);  // Only if it is empty.
}

absl::Status ExportDirectory::AddVersionedFile(const std::string& name, std::string_view bytes) {
  hash_ = StableHash(absl::StrCat(hash_, " ", name, " ", StableHash(bytes)));
  return StageFile(versioned_names_.emplace_back(name), bytes);
}

absl::Status ExportDirectory::AddRootFile(const std::string& name, std::string_view bytes) {
  return StageFile(root_names_.emplace_back(name), bytes);
}

absl::Status ExportDirectory::Commit(JsonObject settings) {
  const std::string version_directory =
      absl::StrFormat("%s%0*x", std::string(kVersionDirectoryPrefix), kHashDigits,
                      StableHash(absl::StrCat(hash_, settings.ToJson())));
  settings.Prepend("folder", ToJsonString(version_directory));
  RETURN_IF_ERROR(AddRootFile(kManifestName, settings.ToJson()));
  RETURN_IF_ERROR(SyncFileSystem());

  // If nothing has changed the directory exists, and each file is replaced by an identical one.
  std::error_code error;
  if (fs::create_directory(path_ / version_directory, error)) {
    uncommitted_paths_.push_back(path_ / version_directory);
  }
  if (error) return MakeFileError("create the directory", path_ / version_directory, error);
  for (const std::string& name : versioned_names_) {
    RETURN_IF_ERROR(PublishFile(name, path_ / version_directory));
  }
  RETURN_IF_ERROR(SyncFileSystem());
  for (const std::string& name : root_names_) {
    if (!fs::exists(path_ / name, error)) uncommitted_paths_.push_back(path_ / name);
    RETURN_IF_ERROR(PublishFile(name, path_));
  }
  uncommitted_paths_.clear();
  RETURN_IF_ERROR(SyncFileSystem());

  // An old export would go on publishing documents that have been deleted.
  for (fs::directory_iterator entry(path_, error), end; !error && entry != end;) {
    const std::string name = entry->path().filename();
    if (name != version_directory && IsVersionDirectoryName(name)) {
      fs::remove_all(entry->path(), error);
    }
    if (!error) entry.increment(error);
  }
  return error ? MakeFileError("remove the old export from", path_, error) : absl::OkStatus();
}

absl::Status ExportDirectory::StageFile(const std::string& name, std::string_view bytes) {
  std::ofstream file(staging_ / name, std::ios::binary);
  file << bytes;
  file.close();
  byte_count_ += bytes.size();
  return file ? absl::OkStatus() : MakeFileError("write in", path_);
}

absl::Status ExportDirectory::PublishFile(const std::string& name,
                                          const fs::path& directory) const {
  std::error_code error;
  fs::rename(staging_ / name, directory / name, error);
  return error ? MakeFileError("replace", directory / name, error) : absl::OkStatus();
}

// One call for all files, of which there may be thousands.
absl::Status ExportDirectory::SyncFileSystem() const {
  const std::error_code error = lock_.SyncFileSystem();
  return error ? MakeFileError("sync", path_, error) : absl::OkStatus();
}

}  // namespace fieldstone::static_search
