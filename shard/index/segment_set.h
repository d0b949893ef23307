#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "common/schema/schema.h"
#include "shard/index/cpu_throttle.h"
#include "shard/index/shard_context.h"
#include "shard/segment/live_segment.h"
#include "shard/segment/segment_writer.h"
#include "shard/snapshot.h"
#include "shard/storage/document_store.h"

namespace fieldstone::shard {

// One collection's searchable segments, and the manifest that lists the stored ones. Each change
// builds a new Snapshot and swaps it in atomically. Thread-safe.
class SegmentSet {
 public:
  SegmentSet(const ShardContext& context, std::shared_ptr<const Schema> schema,
             DocumentStore& documents);

  // Opens the manifest's segments, and returns the first sequence number that they do not cover.
  // Discards them all if any is missing or has another format or analyzer version.
  absl::StatusOr<uint64_t> Load();

  // Returns the current snapshot without waiting for I/O. Requires a successful Load().
  std::shared_ptr<const Snapshot> Acquire() const;

  const Schema& schema() const { return *schema_; }
  const ShardContext& context() const { return context_; }

  // The ranking profile that new segments compute their impacts for.
  Profile profile() const;
  void SetProfile(const Profile& profile);

  // Makes later snapshots record df deltas, which costs CPU time and only remote brokers use.
  void EnableDfHistory() { df_history_enabled_ = true; }

  // Returns the options for writing a segment that replaces `replaced`, which may be empty. It is
  // written to disk if `store`, and otherwise stays in memory.
  SegmentWriterOptions MakeWriterOptions(bool store, std::span<const LiveSegment> replaced) const;

  // Publishes a snapshot of `documents` that has the new segments `added` and lacks the documents
  // with the sequence numbers `deleted`. Changes nothing on failure.
  absl::Status Publish(std::span<const std::shared_ptr<const Segment>> added,
                       std::span<const uint64_t> deleted,
                       std::shared_ptr<const DocumentSnapshot> documents, CpuThrottle& throttle);

  // Swaps in `documents`, a later snapshot that must have the same documents as the current one.
  void RenewSnapshot(std::shared_ptr<const DocumentSnapshot> documents);

  // Replaces `inputs`, as they were when the merge began, with `merged`, which may be null. Carries
  // over the deletions since then. Changes nothing on failure.
  absl::Status Replace(std::span<const LiveSegment> inputs,
                       const std::shared_ptr<const Segment>& merged);

  // Replaces the current segments, without reading them, with those that `build` creates from the
  // current documents. No merge may run concurrently. Changes nothing on failure.
  absl::Status Rebuild(
      absl::FunctionRef<
          absl::StatusOr<std::vector<std::shared_ptr<const Segment>>>(const DocumentSnapshot&)>
          build);

 private:
  absl::StatusOr<std::vector<LiveSegment>> Open(const storage::v1::Manifest& manifest) const;
  void InstallSnapshot(std::vector<LiveSegment> segments,
                       std::shared_ptr<const DocumentSnapshot> documents)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  absl::StatusOr<std::vector<uint64_t>> FindObsoleteTombstones(uint64_t first, uint64_t end,
                                                               const Segment* merged) const;

  const ShardContext& context_;
  const std::shared_ptr<const Schema> schema_;
  DocumentStore& documents_;

  // Held throughout each change, including its I/O.
  Mutex change_mutex_ ABSL_ACQUIRED_BEFORE(serving_mutex_);
  uint64_t generation_ ABSL_GUARDED_BY(change_mutex_);
  Snapshot::History history_ ABSL_GUARDED_BY(change_mutex_);
  // Set during a rebuild: the sequence numbers deleted since it began.
  std::optional<std::vector<uint64_t>> deleted_during_rebuild_ ABSL_GUARDED_BY(change_mutex_);
  std::atomic<bool> df_history_enabled_ = false;

  // Never held while a snapshot is destroyed.
  mutable Mutex serving_mutex_;
  std::shared_ptr<const Snapshot> serving_ ABSL_GUARDED_BY(serving_mutex_);
  Profile profile_ ABSL_GUARDED_BY(serving_mutex_);
};

}  // namespace fieldstone::shard
