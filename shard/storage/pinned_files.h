#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "rocksdb/env.h"

namespace fieldstone::shard {

class DbHandle;

// A crash-consistent set of a database's files, for a backup. Open descriptors keep them readable
// through compactions and reopens. Pinning writes nothing, so a shard with a full disk can still be
// backed up. Immutable.
class PinnedFiles {
 public:
  struct File {
    // Reads up to `max_bytes` at `offset` into `bytes`.
    absl::Status Read(uint64_t offset, size_t max_bytes, std::string& bytes) const;

    // The size when pinned. The write-ahead log and the manifest keep growing past it.
    uint64_t size = 0;
    // RocksDB's unique id of an SST file, which includes the session that wrote it. May be empty.
    std::string table_id;
    std::unique_ptr<rocksdb::RandomAccessFile> handle;
  };

  // During the call, no SST file may be ingested into `handle`, and `directory` may not be
  // reopened.
  static absl::StatusOr<std::unique_ptr<PinnedFiles>> Pin(const DbHandle& handle, rocksdb::Env& env,
                                                          const std::filesystem::path& directory);

  // The SST files, write-ahead logs and manifest, by file name.
  const std::map<std::string, File>& files() const { return files_; }

 private:
  std::map<std::string, File> files_;
};

}  // namespace fieldstone::shard
