#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/schema/schema.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "shard/index/index_writer.h"
#include "shard/index/merge_scheduler.h"
#include "shard/index/pending_log_batch.h"
#include "shard/index/refresher.h"
#include "shard/index/segment_set.h"
#include "shard/index/snapshot_leases.h"
#include "shard/index/task_group.h"
#include "shard/storage/document_store.h"

namespace fieldstone::shard {

// One shard's partition of a collection. Connects its document store, index writer, refresher,
// merge scheduler and searchable segments. Thread-safe.
class Collection {
 public:
  Collection(const ShardContext& context, uint64_t id, Schema schema);
  ~Collection() { Stop(); }

  // The first step of opening: loads the stored segments. The shard removes the segment files that
  // no collection has loaded before the second step, Recover().
  absl::Status Load();
  // Blocks until every stored document is searchable. New versions will be above `version_floor`.
  absl::Status Recover(uint64_t version_floor);

  // Applies the collection's settings from the current catalog.
  void Configure(const Profile& serving_profile, WriteMode mode);
  // See SegmentSet::EnableDfHistory().
  void EnableDfHistory() { segments_.EnableDfHistory(); }

  std::shared_ptr<const Snapshot> Acquire() const { return segments_.Acquire(); }
  // See SnapshotLeases::AcquireLease().
  std::shared_ptr<const Snapshot> AcquireLeased(uint64_t generation) {
    return leases_.AcquireLease(Acquire(), generation);
  }

  absl::StatusOr<v1::WriteResponse> Write(const v1::WriteRequest& request);
  // Computes the result of Write(), and adds its changes to `log_batch` without storing them.
  absl::StatusOr<v1::WriteResponse> ResolveWrite(const v1::WriteRequest& request,
                                                 PendingLogBatch& log_batch);
  // Stores changes from the replication log. They are not synced, since the log is durable.
  absl::Status ApplyChanges(std::span<const Change> changes);
  absl::Status Refresh() { return writer_.Refresh(); }
  // Passes deletions of the documents that match `request.condition` to `write`, in batches. Each
  // batch atomically adds its count to the request's idempotency record, so the total survives a
  // failed attempt.
  absl::StatusOr<v1::DeleteWhereResponse> DeleteWhere(
      const v1::DeleteWhereRequest& request,
      const std::function<absl::StatusOr<v1::WriteResponse>(const v1::WriteRequest&)>& write);
  absl::StatusOr<fieldstone::v1::Document> Get(std::string_view id) const;
  // Returns a snapshot with every acknowledged write, whether or not it is searchable yet.
  std::shared_ptr<const DocumentSnapshot> TakeDocumentSnapshot() const {
    return documents_.TakeSnapshot();
  }
  absl::StatusOr<fieldstone::v1::CheckCollectionResponse> Check(bool rebuild);
  v1::CollectionSize GetStats() const;
  // Waits for preloading and any rebuild, which hold old snapshots, and then refreshes.
  absl::Status Quiesce();
  // Force-merges the searchable segments.
  absl::Status Compact() { return merge_scheduler_.Compact(); }

  // Starts any refresh or merge that is due, and expires leases. Call it periodically.
  void RunMaintenance();

  // See IndexWriter::RenewSnapshot().
  void RenewSnapshot() { writer_.RenewSnapshot(); }

  // Cancels merges, compactions, checks and preloading, and prevents new ones.
  void Stop();

  // Stores every document in a segment on disk. No write may be in progress or follow.
  absl::Status Close();

  // Replaces Close() for a dropped collection: each segment's file is removed after its last reader
  // finishes.
  void Discard();
  // See DocumentStore::readers().
  std::weak_ptr<const void> readers() const { return documents_.readers(); }

 private:
  const ShardContext& context_;
  DocumentStore documents_;
  SegmentSet segments_;
  MergeScheduler merge_scheduler_;
  Refresher refresher_;
  IndexWriter writer_;
  SnapshotLeases leases_;
  uint64_t first_unindexed_ = 0;
  uint64_t version_floor_ = 0;
  std::stop_source stop_;
  TaskGroup preloading_;
};

}  // namespace fieldstone::shard
