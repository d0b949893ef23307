#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <type_traits>

#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "common/base/status_macros.h"
#include "shard/backup_leases.h"
#include "shard/index/collection_set.h"
#include "shard/storage/database.h"
#include "shard/storage/database_maintenance.h"
#include "shard/storage/disk_worker.h"
#include "shard/storage/peer_mark_store.h"

namespace fieldstone::shard {

// Caches the size on disk of a shard's database for `ttl`. Thread-safe.
class DiskUsageCache {
 public:
  DiskUsageCache(const ShardDirectory& directory, Clock::duration ttl)
      : directory_(directory), ttl_(ttl) {}

  // Lists the directory if the cached size has expired.
  uint64_t GetBytes();
  // The cached size, however old. Never blocks.
  uint64_t last_bytes() const { return bytes_; }

 private:
  const ShardDirectory& directory_;
  const Clock::duration ttl_;
  Mutex mutex_;
  Deadline expiry_ ABSL_GUARDED_BY(mutex_);
  std::atomic<uint64_t> bytes_ = 0;
};

// Owns the components of an open shard and the thread that maintains them. It is the implementation
// behind Shard and ReplicaStore, and no other code includes it. Thread-safe between Open() and
// Close().
class ShardState {
 public:
  using WriteFunction =
      std::function<absl::StatusOr<v1::WriteResponse>(Collection&, const v1::WriteRequest&)>;

  ShardState(std::unique_ptr<Database> opened_database, Resources& resources,
             const ShardOptions& options, bool is_replica);

  // Recovers the collections, and starts the maintenance thread.
  absl::Status Open(const std::string& log_topic);
  // Stops that thread, stores in-memory segments and flushes the memtables. Logs any failure.
  void Close();

  // These require `peer_marks`, which a replica lacks.
  PeerMarkStore& GetMarkStore();
  v1::MarkState GetMarkState();

  // CollectionSet::WithCollection(), for a `function` that returns an absl::StatusOr.
  template <typename Function>
  std::invoke_result_t<Function, Collection&> WithCollection(const v1::Target& target,
                                                             const Function& function) const {
    std::invoke_result_t<Function, Collection&> result;
    RETURN_IF_ERROR(collections.WithCollection(target, [&](Collection& collection) {
      result = function(collection);
      return absl::OkStatus();
    }));
    return result;
  }

  // WithCollection(), but fails if the disk is stalled or a dirty catalog cannot be stored first.
  template <typename Function>
  std::invoke_result_t<Function, Collection&> WithWritableCollection(
      const v1::Target& target, const Function& function) const {
    return WithCollection(
        target, [&](Collection& collection) -> std::invoke_result_t<Function, Collection&> {
          RETURN_IF_ERROR(database->disk_monitor().CheckResponsive());
          RETURN_IF_ERROR(collections.StoreCatalogIfDirty());
          return function(collection);
        });
  }

  // Runs Collection::DeleteWhere(), passing each batch of deletions to `write`.
  absl::StatusOr<v1::DeleteWhereResponse> DeleteWhere(const v1::DeleteWhereRequest& request,
                                                      const WriteFunction& write) const;

  // Each member may use those declared before it.
  const std::unique_ptr<Database> database;
  DatabaseMaintenance maintenance;
  SegmentStore segment_store;
  const ShardContext context;
  CollectionSet collections;
  DiskUsageCache disk_usage;
  // The high-water marks in the shard's own directory. Unset for a replica.
  std::optional<PeerMarkStore> peer_marks;
  // The marks in `ShardOptions::peer_mark_directory`, if that is set.
  std::optional<PeerMarkStore> external_marks;
  BackupLeases backup_leases;
  DiskWorker catalog_writer;

 private:
  // Starts the background work that is due, several times per refresh interval, until `stop`.
  void RunMaintenanceLoop(const std::stop_token& stop);

  std::jthread maintenance_thread_;
};

}  // namespace fieldstone::shard
