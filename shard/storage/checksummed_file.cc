#include "shard/storage/checksummed_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <iterator>
#include <system_error>

#include "common/base/durable_file.h"
#include "common/base/hash.h"
#include "common/base/locked_directory.h"
#include "common/base/status_macros.h"
#include "shard/segment/bytes.h"

namespace fieldstone::shard {
namespace {

// Precedes the contents. Bytes after the contents are left over from a longer version.
struct ChecksummedHeader {
  uint64_t checksum;
  uint64_t size;
};

}  // namespace

absl::Status ChecksummedFile::ToStatus(const char* action, std::error_code error) const {
  return error ? absl::InternalError(FormatSystemError(action, path_, error)) : absl::OkStatus();
}

std::optional<std::string> ChecksummedFile::Read() const {
  std::ifstream file(path_, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  if (bytes.size() < sizeof(ChecksummedHeader)) return std::nullopt;
  const auto header = Load<ChecksummedHeader>(bytes.data());
  std::string contents = bytes.substr(sizeof(header), header.size);
  if (StableHash(contents) != header.checksum) return std::nullopt;
  return contents;
}

absl::Status ChecksummedFile::Write(std::string_view contents) {
  if (!descriptor_.valid()) {
    directory_dirty_ = access(path_.c_str(), F_OK) != 0;
    descriptor_ = FileDescriptor::Open(path_, O_WRONLY | O_CREAT, 0644);
    if (!descriptor_.valid()) return ToStatus("open", GetLastSystemError());
  }
  std::string bytes;
  Append(bytes, ChecksummedHeader{.checksum = StableHash(contents), .size = contents.size()});
  bytes += contents;
  RETURN_IF_ERROR(ToStatus("write", descriptor_.WriteAt(0, bytes)));
  dirty_ = true;
  return absl::OkStatus();
}

absl::Status ChecksummedFile::Sync() {
  if (!dirty_.exchange(false)) return absl::OkStatus();
  RETURN_IF_ERROR(ToStatus("sync", descriptor_.SyncData()));
  if (!directory_dirty_.exchange(false)) return absl::OkStatus();
  const std::filesystem::path directory = path_.parent_path();
  return ToStorageStatus("sync", directory, SyncPath(directory));
}

}  // namespace fieldstone::shard
