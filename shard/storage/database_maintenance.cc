#include "shard/storage/database_maintenance.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <memory>
#include <utility>

#include "common/base/status_macros.h"
#include "rocksdb/db.h"
#include "rocksdb/write_buffer_manager.h"
#include "shard/storage/database.h"
#include "shard/storage/db_handle.h"
#include "shard/storage/prefix_range.h"

namespace fieldstone::shard {
namespace {

constexpr size_t kBulkFlushBytes = 16 << 20;
// A database without writes for this long is idle.
constexpr std::chrono::seconds kWriteIdleTime{1};

// Whether compacting the bottommost level would shrink it. Small collections share its SST files,
// so always rewriting them would make each collection's compaction cost as much as all of them.
bool NeedsBottommostCompaction(DbHandle& handle, size_t family, const PrefixRange& prefix) {
  const rocksdb::Range range(prefix.first, prefix.end);
  rocksdb::TablePropertiesCollection tables;
  return !handle.db()
              .GetPropertiesOfTablesInRange(handle.family(family), &range, 1, &tables)
              .ok() ||
         std::ranges::any_of(tables, [family](const auto& entry) {
           const rocksdb::TableProperties& table = *entry.second;
           return table.num_deletions + table.num_range_deletions > 0 ||
                  (family == kDocumentsFamily && table.compression_name != "ZSTD");
         });
}

// All databases of a process share RocksDB's threads, and one on a stalled disk holds as many as it
// may use. This adds that many for each, once a job is queued. The pools never shrink.
void ReplaceBlockedThreads(rocksdb::Env& env) {
  // How RocksDB divides `max_background_jobs`.
  constexpr int kFlushThreads = 1;
  constexpr int kCompactionThreads = 3;
  for (const auto& [pool, thread_count] : {std::pair(rocksdb::Env::HIGH, kFlushThreads),
                                           std::pair(rocksdb::Env::LOW, kCompactionThreads)}) {
    if (env.GetThreadPoolQueueLen(pool) == 0) continue;
    env.IncBackgroundThreadsIfNeeded(thread_count * (1 + DiskMonitor::CountStalledDisks()), pool);
  }
}

}  // namespace

absl::Status DatabaseMaintenance::RunOnce() {
  if (!database_.data_loss().empty()) return absl::OkStatus();
  database_.write_tracker().SyncMarkIfDue();
  ReplaceBlockedThreads(database_.env());
  if (const absl::Status error = database_.write_error(); !error.ok()) {
    if (fault_recovery_.HandleWriteError(error) == FaultRecovery::Result::kReopened) {
      // The new handle starts with compaction enabled, and a compaction may have filled the disk.
      compaction_paused_ = false;
      compaction_resume_time_ = Clock::now() + FaultRecovery::kRecurringFaultInterval;
    }
    return absl::OkStatus();
  }
  FlushIdleMemtables();
  const Clock::time_point now = Clock::now();
  bool pause = now - database_.write_activity().last_bulk_write_time.load() < kWriteIdleTime ||
               now < compaction_resume_time_;
  if (pause) {
    const std::shared_ptr<DbHandle> handle = database_.handle();
    rocksdb::ColumnFamilyMetaData family;
    handle->db().GetColumnFamilyMetaData(handle->family(kDocumentsFamily), &family);
    pause = std::ssize(family.levels[0].files) < kMaxDeferredL0Tables;
  }
  const absl::Status status = SetCompactionPaused(pause);
  return database_.write_error().ok() ? status : absl::OkStatus();
}

absl::Status DatabaseMaintenance::SetCompactionPaused(bool paused) {
  if (std::exchange(compaction_paused_, paused) == paused) return absl::OkStatus();
  if (!paused) FlushAfterBulkLoad();
  return database_.RunIfWritable([paused](DbHandle& handle) {
    return handle.db().SetOptions(handle.family(kDocumentsFamily),
                                  {{"disable_auto_compactions", paused ? "true" : "false"}});
  });
}

// When the shared memtable budget is exhausted, RocksDB flushes the database that is writing,
// however little that one holds.
void DatabaseMaintenance::FlushIdleMemtables() {
  const rocksdb::WriteBufferManager& buffers = *database_.resources().write_buffers();
  if (buffers.mutable_memtable_memory_usage() > buffers.buffer_size() / 2 &&
      Clock::now() - database_.write_activity().last_write_time.load() >= kWriteIdleTime &&
      database_.handle()->GetAggregatedProperty(
          rocksdb::DB::Properties::kNumEntriesActiveMemTable) > 0) {
    StartFlush();
  }
}

void DatabaseMaintenance::StartFlush() {
  database_.write_activity().unflushed_bulk_bytes = 0;
  rocksdb::FlushOptions options;
  options.wait = false;
  options.allow_write_stall = true;
  const auto flush = [&](DbHandle& handle) {
    return handle.db().Flush(options, handle.wal_families());
  };
  // The next write reports any failure.
  database_.RunIfWritable(flush).IgnoreError();
}

void DatabaseMaintenance::FlushAfterBulkLoad() {
  if (database_.write_activity().unflushed_bulk_bytes >= kBulkFlushBytes) StartFlush();
}

absl::Status DatabaseMaintenance::CompactCollection(
    uint64_t collection, absl::FunctionRef<absl::Status()> concurrent_task) {
  const PrefixRange range(collection);
  const auto compact = [&](size_t family) {
    return database_.RunIfWritable([&](DbHandle& handle) {
      rocksdb::CompactRangeOptions options;
      options.canceled = &manual_compactions_cancelled_;
      if (NeedsBottommostCompaction(handle, family, range)) {
        options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
      }
      return handle.db().CompactRange(options, handle.family(family), &range.first, &range.end);
    });
  };
  std::future<absl::Status> documents = std::async(std::launch::async, [&] {
    RETURN_IF_ERROR(database_.Flush());
    RETURN_IF_ERROR(compact(kIdsFamily));
    return compact(kDocumentsFamily);
  });
  absl::Status status = concurrent_task();
  status.Update(documents.get());
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(compact(kStateFamily));
  return database_.Flush();
}

absl::Status DatabaseMaintenance::ReclaimCollection(uint64_t collection) {
  for (const size_t family : {kStateFamily, kIdsFamily, kDocumentsFamily}) {
    RETURN_IF_ERROR(database_.DeleteTablesWithPrefix(collection, family));
  }
  return CompactCollection(collection, absl::OkStatus);
}

void DatabaseMaintenance::CancelManualCompactions() {
  manual_compactions_cancelled_ = true;
  database_.handle()->db().DisableManualCompaction();
}

}  // namespace fieldstone::shard
