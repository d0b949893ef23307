#include "common/base/durable_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "common/base/file_descriptor.h"

namespace fieldstone {
namespace {

namespace fs = std::filesystem;

std::error_code SyncParentDirectory(const fs::path& path) {
  return SyncPath(path.has_parent_path() ? path.parent_path() : ".");
}

std::error_code AppendAndSync(const FileDescriptor& file, std::string_view contents) {
  if (const std::error_code error = file.Append(contents)) return error;
  return file.Sync();
}

// Does nothing if `source` does not exist.
std::error_code CopyOwnerAndMode(const fs::path& source, const FileDescriptor& file) {
  struct stat attributes = {};
  if (stat(source.c_str(), &attributes) != 0) return {};
  const bool copied = fchown(file.get(), attributes.st_uid, attributes.st_gid) == 0 &&
                      fchmod(file.get(), attributes.st_mode) == 0;
  return copied ? std::error_code() : GetLastSystemError();
}

}  // namespace

std::string FormatSystemError(const char* action, const fs::path& path, std::error_code error) {
  return absl::StrCat("cannot ", action, " ", path.string(), ": ", error.message());
}

std::error_code SyncPath(const fs::path& path) {
  const FileDescriptor file = FileDescriptor::Open(path, O_RDONLY);
  return file.valid() ? file.Sync() : GetLastSystemError();
}

std::error_code CreateDirectoriesDurably(const fs::path& path) {
  fs::path prefix = ".";
  for (const fs::path& component : path) {
    prefix /= component;
    std::error_code error;
    if (fs::exists(prefix, error)) continue;
    fs::create_directory(prefix, error);
    if (!error) error = SyncParentDirectory(prefix);
    if (error) return error;
  }
  return {};
}

std::error_code WriteFileDurably(const fs::path& path, std::string_view contents) {
  const FileDescriptor file = FileDescriptor::Open(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file.valid()) return GetLastSystemError();
  if (const std::error_code error = AppendAndSync(file, contents)) return error;
  return SyncParentDirectory(path);
}

std::error_code RenameDurably(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  return error ? error : SyncParentDirectory(to);
}

std::error_code ReplaceFileAtomically(const fs::path& path, std::string_view contents,
                                      const ReplaceFileOptions& options) {
  if (options.temporary_suffix.empty()) return std::make_error_code(std::errc::invalid_argument);
  const fs::path temporary_path = path.string() + options.temporary_suffix;
  unlink(temporary_path.c_str());  // A crashed writer may have left one.
  const FileDescriptor file =
      FileDescriptor::Open(temporary_path, O_WRONLY | O_CREAT | O_EXCL, options.mode);
  if (!file.valid()) return GetLastSystemError();
  std::error_code error;
  if (options.preserve_ownership) error = CopyOwnerAndMode(path, file);
  if (!error) error = AppendAndSync(file, contents);
  if (!error) error = RenameDurably(temporary_path, path);
  if (error) unlink(temporary_path.c_str());
  return error;
}

}  // namespace fieldstone
