#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "shard/index/collection.h"
#include "shard/index/task_group.h"
#include "shard/storage/identity_store.h"

namespace fieldstone::shard {

// The collections of one shard. Creates, reconfigures and drops them as its catalog changes.
// Thread-safe.
class CollectionSet {
 public:
  explicit CollectionSet(const ShardContext& context);

  // Blocks until every stored document is searchable. Must precede all other calls.
  absl::Status Open(const std::string& log_topic);
  // Stores every document in a segment on disk. No other call may be in progress or follow.
  absl::Status Close();

  uint64_t shard_uid() const { return shard_uid_; }
  v1::Catalog catalog() const;
  uint64_t revision() const;
  // See IdentityStore.
  absl::Status JoinLog(uint64_t uid, const storage::v1::LogPosition& position);

  // Implements ShardService.StoreCatalog. A revision that the first shard has committed is adopted
  // even if it cannot be stored, so that reads continue. A dropped collection is erased in the
  // background, or kept as an orphan if the shard missed its removal.
  absl::Status StoreCatalog(const v1::StoreCatalogRequest& request);

  // Pins the database's files for a backup. Returns ABORTED unless `shard_uid` and the catalog
  // `revision` are this shard's.
  absl::StatusOr<std::unique_ptr<PinnedFiles>> PinFiles(uint64_t shard_uid, uint64_t revision);

  // These return ABORTED unless `target` names this shard, its catalog revision and a collection in
  // that. See Shard::Acquire() for `lease`.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Acquire(const v1::Target& target,
                                                          std::optional<uint64_t> lease) const;
  // The collection is not dropped while `function` runs.
  absl::Status WithCollection(const v1::Target& target,
                              const std::function<absl::Status(Collection&)>& function) const;

  // WithCollection() under any revision. Returns OK without calling `function` if the catalog has
  // no collection `id`.
  absl::Status WithCollectionById(uint64_t id,
                                  const std::function<absl::Status(Collection&)>& function) const;

  // `visit` must not write, since the collection may be dropped meanwhile.
  void ForEach(const std::function<void(uint64_t id, Collection&)>& visit) const;

  // Lets RocksDB drop deleted records. See IndexWriter::RenewSnapshot().
  void RenewSnapshots() const;
  // Stores the catalog if an earlier attempt failed. Call it within WithCollection(), before a
  // write.
  absl::Status StoreCatalogIfDirty() const;
  // Calls StoreCatalogIfDirty(), and starts to erase the dropped collections that have no readers
  // left. Call it periodically.
  void RunMaintenance();

 private:
  struct Entry;
  using Entries = std::map<uint64_t, std::shared_ptr<Entry>>;
  using Profiles = std::map<uint64_t, Profile>;

  // Returns the collections of `catalog`, loading those that are not in `known`. Adds the serving
  // profile of each to `profiles`.
  absl::StatusOr<Entries> LoadEntries(const v1::Catalog& catalog, const Entries& known,
                                      Profiles& profiles) const;
  static void Configure(const v1::Catalog& catalog, const Entries& entries,
                        const Profiles& profiles);
  absl::Status ReplaceCatalog(const v1::Catalog& next, bool must_store)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  // Returns the orphans under `next`. If a collection was re-indexed without this shard, its
  // documents are copied to its successor in `after`, and it becomes an orphan only if that rejects
  // any.
  absl::StatusOr<v1::OrphanedCollections> KeepOmittedCollections(const v1::Catalog& next,
                                                                 const Entries& before,
                                                                 const Entries& after)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  // Stops the dropped collection `id`, and discards its segments once no call is using it.
  void Retire(uint64_t id, std::shared_ptr<Entry> entry);
  absl::Status Erase(uint64_t id) const;
  Entries CopyEntries() const;
  v1::OrphanedCollections CopyOrphans() const;
  absl::StatusOr<const std::shared_ptr<Entry>*> FindLocked(const v1::Target& target) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ShardContext& context_;
  mutable IdentityStore identity_;
  std::atomic<uint64_t> shard_uid_ = 0;
  bool is_replica_ = false;
  std::atomic<bool> copying_orphan_ = false;

  // Held throughout a catalog change, so `catalog_`, `orphans_` and `entries_` are stable under it.
  Mutex change_mutex_ ABSL_ACQUIRED_BEFORE(store_mutex_);
  // Orders the writes of the catalog to disk. Also held while `catalog_` and `orphans_` are
  // replaced.
  mutable Mutex store_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  // Whether the stored catalog may differ from `catalog_`, after a failed write.
  mutable std::atomic<bool> catalog_dirty_ = false;
  // Never held during I/O.
  mutable Mutex mutex_;
  v1::Catalog catalog_ ABSL_GUARDED_BY(mutex_);
  v1::OrphanedCollections orphans_ ABSL_GUARDED_BY(mutex_);
  Entries entries_ ABSL_GUARDED_BY(mutex_);
  // The dropped collections that are not yet erased, each with a token that expires with its last
  // reader. Erasing one sooner would delete files that a snapshot still needs.
  std::map<uint64_t, std::weak_ptr<const void>> unreclaimed_ ABSL_GUARDED_BY(mutex_);

  // Separate from the merge pool, since dropping a collection waits for its queued merges.
  ThreadPool reclaimer_{"reclaimer", 1};
  TaskGroup reclaiming_{reclaimer_};
};

}  // namespace fieldstone::shard
