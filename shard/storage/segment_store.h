#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "common/base/mutex.h"
#include "shard/segment/page.h"
#include "shard/storage/database.h"

namespace fieldstone::shard {

// Keeps the pages of a shard's segments in its database, each segment as one ingested table file.
// Must outlive the files and writers that it returns. Thread-safe.
class SegmentStore {
 public:
  explicit SegmentStore(Database& database);

  enum class Compression : uint8_t { kFast, kSmall };

  std::unique_ptr<PageFileWriter> Create(Compression compression);
  std::unique_ptr<PageFile> Open(uint64_t id);
  // Returns false for a segment that was discarded as corrupt at startup. Create() may reuse its
  // id.
  bool Has(uint64_t id) const;

  // Discards every segment not in `ids`. A crash leaves such files before a manifest lists them or
  // after it stops listing them. Must precede the first Create().
  void DiscardAllExcept(const absl::flat_hash_set<uint64_t>& ids);

  // Deletes the files of discarded segments. This is a separate call because a segment's last user
  // is often a query, which should not wait for the disk. While the database has a write error, it
  // keeps them for a later call and returns OK.
  absl::Status RemoveDiscarded();

 private:
  class File;
  class Writer;

  void Discard(uint64_t id);

  Database& database_;
  std::atomic<uint64_t> last_id_ = 0;
  Mutex mutex_;
  std::vector<uint64_t> discarded_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::shard
