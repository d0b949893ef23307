#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "absl/status/status.h"
#include "rocksdb/status.h"

namespace fieldstone::shard {

// Converts `status`. Never returns UNAVAILABLE or ABORTED, which callers would retry immediately.
inline absl::Status FromRocksDb(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const std::string text = status.ToString();
  if (status.IsCorruption() || status.IsNotFound()) return absl::DataLossError(text);
  // RocksDB has no code for a quota or a limit on the size of files.
  const auto ends_with = [&text](int error) {
    return text.ends_with(std::generic_category().message(error));
  };
  if (status.IsNoSpace() || ends_with(EDQUOT) || ends_with(EFBIG)) {
    return absl::ResourceExhaustedError(text);
  }
  return absl::InternalError(text);
}

}  // namespace fieldstone::shard
