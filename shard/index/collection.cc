#include "shard/index/collection.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/base/status_macros.h"
#include "common/query/search_options.h"
#include "common/scoring/similarity.h"
#include "shard/check/checker.h"
#include "shard/index/change_replay.h"
#include "shard/index/idempotency_record.h"
#include "shard/index/pending_write.h"
#include "shard/query/filter.h"

namespace fieldstone::shard {
namespace {

// Reads pages until the cache is full: first those that every query needs, then positions. Ignores
// read errors, which a query will report.
void PreloadPages(const Snapshot& snapshot, const std::stop_token& stop) {
  PageCache& cache = snapshot.resources().page_cache();
  constexpr size_t kMinFreeCacheBytes = 1 << 20;
  for (const bool positions : {false, true}) {
    for (const LiveSegment& live : snapshot.segments()) {
      const SegmentLayout& layout = live.segment->layout();
      for (uint32_t page = 0; page < layout.pages; ++page) {
        if (layout.IsPositionsPage(page) != positions) continue;
        if (stop.stop_requested() || cache.free_bytes() < kMinFreeCacheBytes) return;
        PageLease lease(cache);
        live.segment->pages().Get(page, lease);
      }
    }
  }
}

}  // namespace

Collection::Collection(const ShardContext& context, uint64_t id, Schema schema)
    : context_(context),
      documents_(context.database, id),
      segments_(context, std::make_shared<const Schema>(std::move(schema)), documents_),
      merge_scheduler_(context, segments_),
      refresher_(context, segments_, [this] { merge_scheduler_.MaybeScheduleMerges(); }),
      writer_(context, documents_, segments_, refresher_),
      leases_(context.options.lease_duration),
      preloading_(context.resources.mergers()) {}

absl::Status Collection::Load() {
  ASSIGN_OR_RETURN(first_unindexed_, segments_.Load());
  return absl::OkStatus();
}

absl::Status Collection::Recover(uint64_t version_floor) {
  version_floor_ = version_floor;
  if (context_.options.preload && !Acquire()->segments().empty()) {
    preloading_.Submit([this] { PreloadPages(*Acquire(), stop_.get_token()); });
  }
  return writer_.Recover(first_unindexed_, version_floor);
}

void Collection::Configure(const Profile& serving_profile, WriteMode mode) {
  segments_.SetProfile(serving_profile);
  // A failure to erase the change log only wastes space.
  if (writer_.SetMode(mode) != mode && mode == WriteMode::kPlain)
    documents_.EraseChangeLog().IgnoreError();
}

absl::StatusOr<v1::WriteResponse> Collection::Write(const v1::WriteRequest& request) {
  v1::WriteResponse response;
  if (!request.mutations().empty() || !request.idempotency_records().empty()) {
    RETURN_IF_ERROR(context_.resources.write_queue().Run(request.ByteSizeLong(), [&] {
      PendingWrite write(request, segments_.schema());
      RETURN_IF_ERROR(writer_.Write([&write](WriteSink& batch) { return write.AddTo(batch); }));
      response = std::move(write.response());
      // Sync even if nothing was written: the results may depend on a write that is not yet
      // durable.
      return context_.database.SyncInterruptibly();
    }));
  }
  if (request.wait_until_searchable()) {
    context_.maintenance.FlushAfterBulkLoad();
    RETURN_IF_ERROR(writer_.Refresh());
  }
  return response;
}

absl::StatusOr<v1::WriteResponse> Collection::ResolveWrite(const v1::WriteRequest& request,
                                                           PendingLogBatch& log_batch) {
  PendingWrite write(request, segments_.schema());
  RETURN_IF_ERROR(log_batch.Add(documents_, version_floor_,
                                [&write](WriteSink& sink) { return write.AddTo(sink); }));
  log_batch.RecordCatalogRevision(request.target().catalog_revision());
  return std::move(write.response());
}

absl::Status Collection::ApplyChanges(std::span<const Change> changes) {
  return writer_.WriteInAnyMode([changes](DocumentBatch& batch, WriteMode mode) {
    return ReplayChanges(changes, /*log_changes=*/mode != WriteMode::kPlain, batch);
  });
}

absl::StatusOr<v1::DeleteWhereResponse> Collection::DeleteWhere(
    const v1::DeleteWhereRequest& request,
    const std::function<absl::StatusOr<v1::WriteResponse>(const v1::WriteRequest&)>& write) {
  constexpr int kDeletionBatchSize = 20'000;
  const v1::Condition& condition = request.condition();
  RETURN_IF_ERROR(ValidateCondition(condition, segments_.schema()));
  RETURN_IF_ERROR(writer_.Refresh());
  const std::shared_ptr<const Snapshot> snapshot = Acquire();
  v1::WriteRequest batch;
  *batch.mutable_target() = request.target();
  batch.set_request_id(request.request_id());
  batch.set_fingerprint(request.fingerprint());
  batch.set_count_deletions(true);
  const auto flush = [&] {
    absl::Status status = write(batch).status();
    batch.clear_mutations();
    return status;
  };
  for (const LiveSegment& live : snapshot->segments()) {
    PageLease lease(context_.resources.page_cache());
    absl::Status status;
    EvaluateFilter(*live.segment, live.deletions.get(), condition,
                   context_.resources.derived_cache(), lease)
        .ForEach([&](uint32_t document) {
          if (!status.ok()) return;
          v1::Mutation& mutation = *batch.add_mutations();
          mutation.mutable_id()->assign(live.segment->GetId(document, lease));
          // A version that was written after the snapshot may not match the condition.
          mutation.set_if_version(live.segment->GetSequence(document, lease));
          status = lease.status();
          if (status.ok() && batch.mutations_size() == kDeletionBatchSize) status = flush();
        });
    RETURN_IF_ERROR(status);
    RETURN_IF_ERROR(lease.status());
  }
  if (!batch.mutations().empty()) RETURN_IF_ERROR(flush());
  // An empty write also makes a replica apply its log, including the idempotency record.
  batch.set_wait_until_searchable(true);
  RETURN_IF_ERROR(flush());
  ASSIGN_OR_RETURN(const storage::v1::IdempotencyRecord record,
                   documents_.ReadIdempotencyRecord(request.request_id()));
  v1::DeleteWhereResponse response;
  if (!IsExpired(record) && record.fingerprint() == request.fingerprint())
    *response.mutable_deleted_counts() = record.deleted_counts();
  return response;
}

absl::StatusOr<fieldstone::v1::Document> Collection::Get(std::string_view id) const {
  const std::shared_ptr<const DocumentSnapshot> documents = documents_.TakeSnapshot();
  // Sync first: a version lost in a crash would be assigned again, and `if_version` could then
  // match the wrong write. Reads still continue while the disk is failing or stalled.
  if (context_.database.write_error().ok()) {
    absl::Status synced = context_.database.SyncInterruptibly();
    if (absl::IsDeadlineExceeded(synced)) return synced;
  }
  ASSIGN_OR_RETURN(fieldstone::v1::Document document, documents->Find(id));
  RETURN_IF_ERROR(documents->FillExternalVersion(document));
  return document;
}

absl::StatusOr<fieldstone::v1::CheckCollectionResponse> Collection::Check(bool rebuild) {
  const absl::Status rebuilt = rebuild ? merge_scheduler_.Rebuild() : absl::OkStatus();
  // The report describes corrupt documents in more detail than this error.
  if (!absl::IsDataLoss(rebuilt)) RETURN_IF_ERROR(rebuilt);
  // Corruption can make the refresh fail, and the searchable segments can be checked regardless.
  const absl::Status refreshed = writer_.Refresh();
  const std::shared_ptr<const Snapshot> snapshot = Acquire();
  // The check re-encodes each segment, which takes as much memory as a merge.
  const PageCache::Reservation memory(
      context_.resources.page_cache(),
      std::min(snapshot->totals().documents, context_.resources.max_merged_documents()) *
          Resources::kMergerBytesPerDocument);
  ASSIGN_OR_RETURN(fieldstone::v1::CheckCollectionResponse report,
                   CheckSnapshot(*snapshot, stop_.get_token()));
  if (report.problems().empty()) RETURN_IF_ERROR(rebuilt.ok() ? refreshed : rebuilt);
  return report;
}

v1::CollectionSize Collection::GetStats() const {
  const std::shared_ptr<const Snapshot> snapshot = Acquire();
  const Profile serving = segments_.profile();
  v1::CollectionSize size;
  size.set_collection_id(documents_.collection());
  size.set_documents(snapshot->totals().documents);
  size.set_segments(snapshot->segments().size());
  size.set_stale_segments(std::ranges::count_if(snapshot->segments(), [&](const LiveSegment& live) {
    return !HaveSameImpacts(live.segment->impact_profile(), serving);
  }));
  return size;
}

absl::Status Collection::Quiesce() {
  preloading_.Wait();
  merge_scheduler_.WaitForRebuild();
  return writer_.Refresh();
}

void Collection::RunMaintenance() {
  writer_.MaybeStartRefresh();
  refresher_.RunMaintenance();
  preloading_.PreventStarvation(context_.database.disk_monitor());
  leases_.Expire(Clock::now());
  merge_scheduler_.MaybeScheduleMerges();
}

void Collection::Stop() {
  stop_.request_stop();
  merge_scheduler_.Stop();
}

absl::Status Collection::Close() {
  stop_.request_stop();
  RETURN_IF_ERROR(writer_.Refresh());
  return merge_scheduler_.Close();
}

void Collection::Discard() {
  Stop();
  // Errors are ignored: these calls only drain the background tasks.
  writer_.Refresh().IgnoreError();
  merge_scheduler_.Wait();
  preloading_.Wait();
  const std::shared_ptr<const Snapshot> last = Acquire();
  for (const LiveSegment& live : last->segments()) live.segment->DiscardFile();
}

}  // namespace fieldstone::shard
