#pragma once

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "shard/index/refresher.h"
#include "shard/index/segment_set.h"
#include "shard/storage/document_batch.h"
#include "shard/storage/document_store.h"

namespace fieldstone::shard {

// How a collection treats writes, which depends on the progress of its re-indexing.
enum class WriteMode : uint8_t {
  kPlain,
  // A successor collection is being built, so writes are also recorded in the change log.
  kLogged,
  // The successor is about to replace the collection, so writes are rejected.
  kFrozen,
};

// Serializes one collection's writes, assigns their sequence numbers and applies them to its
// document store. Thread-safe.
//
// It accumulates the writes since the last refresh in a PendingRefresh. When that is large or old
// enough, it seals it with a snapshot of the store and submits it to the Refresher. Recovery is one
// more PendingRefresh, for the documents that no stored segment has.
class IndexWriter {
 public:
  // The arguments must outlive the writer.
  IndexWriter(const ShardContext& context, DocumentStore& documents, SegmentSet& segments,
              Refresher& refresher)
      : context_(context), documents_(documents), segments_(segments), refresher_(refresher) {}

  // Blocks until the stored documents from `first_sequence` on are searchable. New documents get
  // sequence numbers above `version_floor`. Must precede any write.
  absl::Status Recover(uint64_t first_sequence, uint64_t version_floor);

  // Returns the previous mode. Every write that completes afterwards uses `mode`.
  WriteMode SetMode(WriteMode mode);

  // Writes the batch that `fill` builds, after waiting for the refresher if that has a backlog.
  // The batch is durable after Database::Sync(). Returns ABORTED in WriteMode::kFrozen.
  absl::Status Write(absl::FunctionRef<absl::Status(WriteSink&)> fill);
  // Write() in any mode, for a `fill` that appends its own change log entries.
  absl::Status WriteInAnyMode(absl::FunctionRef<absl::Status(DocumentBatch&, WriteMode)> fill);

  // Blocks until every write that preceded the call is searchable. This and the writes can return
  // early with an error of DiskMonitor::Wait().
  absl::Status Refresh();
  // Submits the pending writes if the refresh interval has elapsed. Call it periodically.
  void MaybeStartRefresh();

  // Moves searches to a new RocksDB snapshot, unless a write is unpublished. An old snapshot keeps
  // on disk whatever any collection of the shard has deleted since.
  void RenewSnapshot();

 private:
  absl::Status WriteLocked(absl::FunctionRef<absl::Status(DocumentBatch&, WriteMode)> fill)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsRefreshDueLocked() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StartRefreshLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ShardContext& context_;
  DocumentStore& documents_;
  SegmentSet& segments_;
  Refresher& refresher_;

  // Orders writes and refreshes. Acquired before the mutexes of `refresher_` and `segments_`.
  TimedMutex mutex_;
  WriteMode mode_ ABSL_GUARDED_BY(mutex_) = WriteMode::kPlain;
  uint64_t next_sequence_ ABSL_GUARDED_BY(mutex_) = 0;
  // The writes since the last refresh started; null if there are none.
  std::unique_ptr<PendingRefresh> pending_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point first_pending_write_time_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::shard
