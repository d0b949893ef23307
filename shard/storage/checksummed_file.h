#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "common/base/file_descriptor.h"

namespace fieldstone::shard {

// A small file that is overwritten in place, which takes one system call and usually no new space.
// A torn write makes it read as missing.
//
// Calls of Write() must not overlap each other, nor those of Sync(); one of each may.
class ChecksummedFile {
 public:
  explicit ChecksummedFile(std::filesystem::path path) : path_(std::move(path)) {}
  ChecksummedFile(const ChecksummedFile&) = delete;
  ChecksummedFile& operator=(const ChecksummedFile&) = delete;

  // Returns nothing if the file is missing or fails its checksum.
  std::optional<std::string> Read() const;
  // Creates the file if it is missing. The contents survive a power loss after Sync().
  absl::Status Write(std::string_view contents);
  bool needs_sync() const { return dirty_; }
  // Does no I/O if nothing was written since the last call.
  absl::Status Sync();

 private:
  absl::Status ToStatus(const char* action, std::error_code error) const;

  const std::filesystem::path path_;
  // Opened by the first Write(). Sync() reads it only after that has set `dirty_`.
  FileDescriptor descriptor_;
  std::atomic<bool> dirty_ = false;
  std::atomic<bool> directory_dirty_ = false;
};

}  // namespace fieldstone::shard
