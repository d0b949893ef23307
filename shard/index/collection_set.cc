#include "shard/index/collection_set.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/mutex.h"
#include "common/base/status_macros.h"
#include "common/shard_api/catalog.h"
#include "common/shard_api/high_water_mark.h"
#include "shard/index/orphans.h"
#include "shard/storage/pinned_files.h"
#include "shard/storage/write_batch.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {
namespace {

absl::Status MakeWrongShardError(uint64_t requested_uid, uint64_t actual_uid) {
  return MakeErrorWithReason(ErrorReason::kWrongShard,
                             absl::StrCat("the request is for another shard: it has shard_uid ",
                                          requested_uid, ", expected ", actual_uid));
}

absl::Status MakeStaleCatalogError(uint64_t requested_revision, uint64_t actual_revision) {
  return MakeErrorWithReason(ErrorReason::kStaleCatalog,
                             absl::StrCat("the shard has revision ", actual_revision,
                                          " of the catalog, not ", requested_revision));
}

}  // namespace

struct CollectionSet::Entry {
  Entry(const ShardContext& context, uint64_t id, Schema schema)
      : collection(context, id, std::move(schema)) {}

  Collection collection;
  uint64_t version_floor = 0;
  // Shared by the calls that use the collection, and held exclusively to drop it.
  SharedMutex in_use;
  bool dropped ABSL_GUARDED_BY(in_use) = false;
};

CollectionSet::CollectionSet(const ShardContext& context)
    : context_(context), identity_(context.database) {}

absl::Status CollectionSet::Open(const std::string& log_topic) {
  is_replica_ = !log_topic.empty();
  ASSIGN_OR_RETURN(shard_uid_, identity_.LoadOrCreateUid(log_topic));
  ASSIGN_OR_RETURN(const v1::Catalog stored_catalog, identity_.ReadCatalog());
  {
    const MutexLock lock(mutex_);
    catalog_ = stored_catalog;
  }
  if (!context_.database.data_loss().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::OrphanedCollections orphans, identity_.ReadOrphans());
  Profiles profiles;
  ASSIGN_OR_RETURN(const Entries entries, LoadEntries(stored_catalog, {}, profiles));
  ASSIGN_OR_RETURN(const std::vector<uint64_t> stored_ids, identity_.ListStoredCollections());
  {
    const MutexLock lock(mutex_);
    orphans_ = orphans;
    entries_ = entries;
    for (const uint64_t id : stored_ids) {
      if (id <= catalog_.revision() && !entries.contains(id)) unreclaimed_.try_emplace(id);
    }
    for (const v1::CatalogEntry& orphan : orphans.entries()) unreclaimed_.erase(orphan.id());
  }
  absl::flat_hash_set<uint64_t> live_segment_ids;
  for (const auto& [id, entry] : entries) {
    const std::shared_ptr<const Snapshot> snapshot = entry->collection.Acquire();
    for (const LiveSegment& live : snapshot->segments())
      live_segment_ids.insert(live.segment->info().id());
  }
  context_.segment_store.DiscardAllExcept(live_segment_ids);
  Configure(stored_catalog, entries, profiles);
  for (const auto& [id, entry] : entries)
    RETURN_IF_ERROR(entry->collection.Recover(entry->version_floor));
  return absl::OkStatus();
}

absl::Status CollectionSet::Close() {
  // The first wait is for retiring dropped collections, and the second for erasing them.
  reclaiming_.Wait();
  RunMaintenance();
  reclaiming_.Wait();
  MutexLock lock(mutex_);
  const Entries entries = std::exchange(entries_, {});
  lock.Unlock();
  absl::Status status;
  for (const auto& [id, entry] : entries) status.Update(entry->collection.Close());
  return status;
}

v1::Catalog CollectionSet::catalog() const {
  const MutexLock lock(mutex_);
  return catalog_;
}

uint64_t CollectionSet::revision() const {
  const MutexLock lock(mutex_);
  return catalog_.revision();
}

absl::Status CollectionSet::JoinLog(uint64_t uid, const storage::v1::LogPosition& position) {
  RETURN_IF_ERROR(identity_.JoinLog(uid, position));
  shard_uid_ = uid;
  return absl::OkStatus();
}

CollectionSet::Entries CollectionSet::CopyEntries() const {
  const MutexLock lock(mutex_);
  return entries_;
}

v1::OrphanedCollections CollectionSet::CopyOrphans() const {
  const MutexLock lock(mutex_);
  return orphans_;
}

absl::StatusOr<CollectionSet::Entries> CollectionSet::LoadEntries(const v1::Catalog& catalog,
                                                                  const Entries& known,
                                                                  Profiles& profiles) const {
  Entries loaded;
  for (const v1::CatalogEntry* listed : ListStoredEntries(catalog)) {
    // Validate known collections too, so that an invalid catalog is rejected before it is stored.
    ASSIGN_OR_RETURN(SearchSettings settings, ParseSearchSettings(listed->collection()));
    profiles.emplace(listed->id(), settings.profile);
    std::shared_ptr<Entry>& entry = loaded[listed->id()];
    if (const auto found = known.find(listed->id()); found != known.end()) {
      entry = found->second;
      continue;
    }
    entry = std::make_shared<Entry>(context_, listed->id(), std::move(settings.schema));
    entry->version_floor = listed->version_floor();
    RETURN_IF_ERROR(entry->collection.Load());
  }
  return loaded;
}

void CollectionSet::Configure(const v1::Catalog& catalog, const Entries& entries,
                              const Profiles& profiles) {
  for (const v1::CatalogEntry* listed : ListStoredEntries(catalog)) {
    WriteMode mode = listed->has_successor() ? WriteMode::kLogged : WriteMode::kPlain;
    if (listed->freeze_revision() != 0) mode = WriteMode::kFrozen;
    entries.at(listed->id())->collection.Configure(profiles.at(listed->id()), mode);
  }
}

absl::Status CollectionSet::StoreCatalog(const v1::StoreCatalogRequest& request) {
  if (const std::string& data_loss = context_.database.data_loss(); !data_loss.empty()) {
    return LostWritesError(data_loss);
  }
  if (copying_orphan_) {
    return absl::UnavailableError("the shard is re-indexing its restored documents");
  }
  const MutexLock change_lock(change_mutex_);
  const v1::Catalog current = catalog();
  const v1::Catalog& next = request.catalog();
  if (request.exclusive() && next.revision() != current.revision() + 1) {
    return MakeErrorWithReason(
        ErrorReason::kCatalogConflict,
        absl::StrCat("the catalog has changed: the update has revision ", next.revision(),
                     ", expected ", current.revision() + 1));
  }
  if (std::ranges::count(next.shard_uids(), shard_uid()) != 1 || !IsSameCluster(current, next)) {
    return absl::FailedPreconditionError(
        "the shard is not a member of this cluster: check the broker's list of shards");
  }
  if (next.revision() <= current.revision()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckCollectionIds(current, CopyOrphans(), next));

  return ReplaceCatalog(next, /*must_store=*/request.exclusive());
}

absl::StatusOr<std::unique_ptr<PinnedFiles>> CollectionSet::PinFiles(uint64_t shard_uid,
                                                                     uint64_t revision) {
  ASSIGN_OR_RETURN(const storage::v1::LogPosition position, identity_.ReadLogPosition());
  if (!position.topic().empty() && !position.complete()) {
    return absl::UnavailableError("the replica has not finished rebuilding from its log");
  }
  // SST files are compressed and copied only once, unlike the write-ahead log. If the flush fails,
  // the log has the same data.
  context_.database.Flush().IgnoreError();
  const MutexLock change_lock(change_mutex_);
  if (shard_uid != shard_uid_) return MakeWrongShardError(shard_uid, shard_uid_);
  if (const uint64_t current_revision = this->revision(); revision != current_revision) {
    return MakeStaleCatalogError(revision, current_revision);
  }
  RETURN_IF_ERROR(StoreCatalogIfDirty());
  return context_.database.PinFiles();
}

absl::Status CollectionSet::ReplaceCatalog(const v1::Catalog& next, bool must_store) {
  const Entries before = CopyEntries();
  Profiles profiles;
  ASSIGN_OR_RETURN(Entries after, LoadEntries(next, before, profiles));
  for (const auto& [id, entry] : after) {
    if (!before.contains(id)) RETURN_IF_ERROR(entry->collection.Recover(entry->version_floor));
  }
  // Orphans are not needed on the first shard, which decides each removal, or on a replica, whose
  // documents are in Kafka.
  v1::OrphanedCollections orphans = CopyOrphans();
  if (!must_store && !is_replica_) {
    ASSIGN_OR_RETURN(orphans, KeepOmittedCollections(next, before, after));
  }
  {
    const MutexLock store_lock(store_mutex_);
    // After a failure the disk may have either revision. Both are consistent with the data, since
    // nothing is erased or written until the catalog in memory has been stored.
    const absl::Status stored = identity_.CommitCatalog(next, orphans);
    catalog_dirty_ = !stored.ok();
    if (must_store) RETURN_IF_ERROR(stored);
    // Before publishing the revision, so that a caller who sees it finds writes logged or frozen.
    Configure(next, after, profiles);
    const MutexLock lock(mutex_);
    orphans_ = std::move(orphans);
    catalog_ = next;
    entries_ = after;
  }
  for (const auto& [id, entry] : before) {
    if (!after.contains(id)) Retire(id, entry);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::OrphanedCollections> CollectionSet::KeepOmittedCollections(
    const v1::Catalog& next, const Entries& before, const Entries& after) {
  v1::OrphanedCollections orphans = CopyOrphans();
  const v1::Catalog current = catalog();
  for (const v1::CatalogEntry& omitted : current.collections()) {
    if (after.contains(omitted.id()) || HasTombstone(next, omitted, current.revision())) continue;
    const auto documents = before.at(omitted.id())->collection.TakeDocumentSnapshot();
    ASSIGN_OR_RETURN(bool must_keep, HasDocuments(*documents));
    const v1::CatalogEntry* const replacement = FindReplacement(current, omitted, next);
    if (must_keep && replacement != nullptr) {
      copying_orphan_ = true;
      const absl::Cleanup reset = [this] { copying_orphan_ = false; };
      ASSIGN_OR_RETURN(const uint64_t rejected_count,
                       CopyDocuments(*documents, after.at(replacement->id())->collection));
      must_keep = rejected_count > 0;
    }
    if (!must_keep) continue;
    *orphans.add_entries() = omitted;
    spdlog::warn(
        "catalog revision {} omits the collection '{}', whose removal this shard did not follow: "
        "its documents are kept, and `fieldstone repair --data {}` lists them",
        next.revision(), omitted.collection().name(),
        context_.database.directory().path().string());
  }
  return orphans;
}

void CollectionSet::Retire(uint64_t id, std::shared_ptr<Entry> entry) {
  entry->collection.Stop();
  const v1::OrphanedCollections orphans = CopyOrphans();
  const bool is_orphan = std::ranges::count(orphans.entries(), id, &v1::CatalogEntry::id) > 0;
  reclaiming_.Submit([this, id, is_orphan, entry = std::move(entry)] {
    const MutexLock in_use_lock(entry->in_use);
    entry->dropped = true;
    entry->collection.Discard();
    if (is_orphan) return;
    const MutexLock lock(mutex_);
    unreclaimed_[id] = entry->collection.readers();
  });
}

absl::Status CollectionSet::StoreCatalogIfDirty() const {
  if (!catalog_dirty_) return absl::OkStatus();
  const MutexLock store_lock(store_mutex_);
  RETURN_IF_ERROR(identity_.CommitCatalog(catalog(), CopyOrphans()));
  catalog_dirty_ = false;
  return absl::OkStatus();
}

void CollectionSet::RunMaintenance() {
  if (!context_.database.write_error().ok() || !StoreCatalogIfDirty().ok()) return;
  const MutexLock lock(mutex_);
  std::erase_if(unreclaimed_, [this](const auto& dropped) {
    if (!dropped.second.expired()) return false;
    reclaiming_.Submit([this, id = dropped.first] {
      const absl::Status status = Erase(id);
      if (status.ok()) return;
      if (context_.database.write_error().ok()) {
        return spdlog::warn("cannot yet reclaim a deleted collection's space: {}",
                            status.ToString(absl::StatusToStringMode::kWithNoExtraData));
      }
      const MutexLock retry_lock(mutex_);
      unreclaimed_.try_emplace(id);
    });
    return true;
  });
}

absl::Status CollectionSet::Erase(uint64_t id) const {
  RETURN_IF_ERROR(StoreCatalogIfDirty());
  WriteBatch batch(context_.database);
  Database::EraseCollection(id, batch);
  RETURN_IF_ERROR(context_.database.Commit(batch));
  RenewSnapshots();
  return context_.maintenance.ReclaimCollection(id);
}

absl::StatusOr<const std::shared_ptr<CollectionSet::Entry>*> CollectionSet::FindLocked(
    const v1::Target& target) const {
  if (target.shard_uid() != shard_uid_) return MakeWrongShardError(target.shard_uid(), shard_uid_);
  if (target.incarnation() != 0 &&
      target.incarnation() != context_.database.write_tracker().incarnation()) {
    return MakeErrorWithReason(ErrorReason::kShardRestarted,
                               "the shard has restarted since the broker checked its writes");
  }
  const auto found = entries_.find(target.collection_id());
  if (target.catalog_revision() == catalog_.revision() && found != entries_.end()) {
    return &found->second;
  }
  return MakeStaleCatalogError(target.catalog_revision(), catalog_.revision());
}

absl::StatusOr<std::shared_ptr<const Snapshot>> CollectionSet::Acquire(
    const v1::Target& target, std::optional<uint64_t> lease) const {
  const MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(const std::shared_ptr<Entry>* entry, FindLocked(target));
  if (!lease) return (*entry)->collection.Acquire();
  if (std::shared_ptr<const Snapshot> leased = (*entry)->collection.AcquireLeased(*lease))
    return leased;
  return PageTokenExpiredError(
      "it was not used for too long, a shard has restarted, or too many others hold snapshots");
}

absl::Status CollectionSet::WithCollection(
    const v1::Target& target, const std::function<absl::Status(Collection&)>& function) const {
  MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(const std::shared_ptr<Entry>* found, FindLocked(target));
  const std::shared_ptr<Entry> entry = *found;
  lock.Unlock();
  const ReaderMutexLock in_use_lock(entry->in_use);
  if (entry->dropped) {
    return MakeErrorWithReason(ErrorReason::kCollectionDeleted, "the collection has been deleted");
  }
  return function(entry->collection);
}

absl::Status CollectionSet::WithCollectionById(
    uint64_t id, const std::function<absl::Status(Collection&)>& function) const {
  MutexLock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return absl::OkStatus();
  const std::shared_ptr<Entry> entry = found->second;
  lock.Unlock();
  const ReaderMutexLock in_use_lock(entry->in_use);
  return entry->dropped ? absl::OkStatus() : function(entry->collection);
}

void CollectionSet::ForEach(const std::function<void(uint64_t, Collection&)>& visit) const {
  for (const auto& [id, entry] : CopyEntries()) visit(id, entry->collection);
}

void CollectionSet::RenewSnapshots() const {
  ForEach([](uint64_t /*id*/, Collection& collection) { collection.RenewSnapshot(); });
}

}  // namespace fieldstone::shard
