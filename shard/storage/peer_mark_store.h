#pragma once

#include <cstdint>
#include <filesystem>

#include "common/base/mutex.h"
#include "fieldstone/shard/v1/marks.pb.h"
#include "shard/storage/checksummed_file.h"

namespace fieldstone::shard {

// The high-water marks that a shard holds for its cluster. They are outside its database, so a
// backup has none. Thread-safe.
class PeerMarkStore {
 public:
  static constexpr const char* kFileName = "PEER_MARKS";

  explicit PeerMarkStore(const std::filesystem::path& directory);

  // Sets the `table` and `table_unsaved` of `state`. Never waits for the disk.
  void CopyTo(v1::MarkState& state) const;

  // Applies `request`, and syncs the table if it has unsaved changes. While another call is
  // waiting for the disk, this one leaves them unsaved.
  void Apply(const v1::ExchangeMarksRequest& request);

 private:
  void ApplyToTable(const v1::ExchangeMarksRequest& request) ABSL_LOCKS_EXCLUDED(mutex_);
  void SaveTable() ABSL_EXCLUSIVE_LOCKS_REQUIRED(file_mutex_) ABSL_LOCKS_EXCLUDED(mutex_);

  mutable Mutex mutex_;
  v1::MarkTable table_ ABSL_GUARDED_BY(mutex_);
  // Incremented by each change to `table_`.
  uint64_t version_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t saved_version_ ABSL_GUARDED_BY(mutex_) = 0;

  Mutex file_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  ChecksummedFile file_ ABSL_GUARDED_BY(file_mutex_);
};

}  // namespace fieldstone::shard
