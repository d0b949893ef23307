#include "shard/shard_state.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "shard/storage/pinned_files.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {
namespace {

void LogFailure(const char* action, const absl::Status& status) {
  if (!status.ok())
    spdlog::error("cannot {}: {}", action,
                  status.ToString(absl::StatusToStringMode::kWithNoExtraData));
}

}  // namespace

uint64_t DiskUsageCache::GetBytes() {
  const MutexLock lock(mutex_);
  if (const Deadline now = Clock::now(); now >= expiry_) {
    bytes_ = directory_.GetDiskBytes();
    expiry_ = now + ttl_;
  }
  return bytes_;
}

ShardState::ShardState(std::unique_ptr<Database> opened_database, Resources& resources,
                       const ShardOptions& options, bool is_replica)
    : database(std::move(opened_database)),
      maintenance(*database),
      segment_store(*database),
      context{*database, maintenance, segment_store, resources, options},
      collections(context),
      // Every broker requests a replica's statistics five times a second.
      disk_usage(database->directory(), std::chrono::seconds(is_replica ? 2 : 0)),
      backup_leases(
          [this](const v1::PinFilesRequest& request) {
            return collections.PinFiles(request.shard_uid(), request.catalog_revision());
          },
          options.lease_duration),
      catalog_writer("catalog writer", database->disk_monitor()) {
  if (is_replica) {
    database->write_tracker().FreezeMark();
  } else {
    peer_marks.emplace(database->directory().path());
    if (!options.peer_mark_directory.empty()) external_marks.emplace(options.peer_mark_directory);
  }
}

absl::Status ShardState::Open(const std::string& log_topic) {
  RETURN_IF_ERROR(collections.Open(log_topic));
  maintenance_thread_ =
      std::jthread([this](const std::stop_token& stop) { RunMaintenanceLoop(stop); });
  return absl::OkStatus();
}

void ShardState::Close() {
  maintenance_thread_ = {};
  catalog_writer.Drain();
  // The database has already logged any write error, and it loses no acknowledged write.
  const bool writable = database->write_error().ok();
  const absl::Status close_status = collections.Close();
  if (!writable) return;
  LogFailure("store an index", close_status);
  LogFailure("remove a merged segment", segment_store.RemoveDiscarded());
  LogFailure("flush the log", database->Flush());
}

// A shard without peers keeps its mark outside its directory, so that restoring an old copy of the
// directory does not roll the mark back too. Resharding changes whether it has peers.
PeerMarkStore& ShardState::GetMarkStore() {
  return external_marks && collections.catalog().shard_uids_size() <= 1 ? *external_marks
                                                                        : *peer_marks;
}

v1::MarkState ShardState::GetMarkState() {
  v1::MarkState state;
  GetMarkStore().CopyTo(state);
  state.set_incarnation(database->write_tracker().incarnation());
  *state.mutable_history() = database->write_tracker().GetHistory();
  state.set_local_loss(database->data_loss());
  return state;
}

absl::StatusOr<v1::DeleteWhereResponse> ShardState::DeleteWhere(
    const v1::DeleteWhereRequest& request, const WriteFunction& write) const {
  return WithWritableCollection(request.target(), [&](Collection& collection) {
    return collection.DeleteWhere(
        request, [&](const v1::WriteRequest& batch) { return write(collection, batch); });
  });
}

void ShardState::RunMaintenanceLoop(const std::stop_token& stop) {
  using std::chrono::milliseconds;
  constexpr int kTicksPerSnapshotRenewal = 100;
  const milliseconds period =
      std::clamp(context.options.refresh_interval / 5, milliseconds(1), milliseconds(100));
  for (uint64_t tick = 1; SleepFor(period, stop); ++tick) {
    collections.ForEach(
        [](uint64_t /*id*/, Collection& collection) { collection.RunMaintenance(); });
    if (tick % kTicksPerSnapshotRenewal == 0) collections.RenewSnapshots();
    collections.RunMaintenance();
    backup_leases.Expire();
    LogFailure("run database maintenance", maintenance.RunOnce());
    LogFailure("remove a merged segment", segment_store.RemoveDiscarded());
  }
}

}  // namespace fieldstone::shard
