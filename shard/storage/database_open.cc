// The methods of Database that open it: recovery from the write-ahead log at startup, and reopening
// after a write error.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/load_limits.h"
#include "common/base/status_macros.h"
#include "common/shard_api/high_water_mark.h"
#include "rocksdb/db.h"
#include "shard/storage/database.h"
#include "shard/storage/db_handle.h"
#include "shard/storage/keys.h"
#include "shard/storage/monitored_env.h"

namespace fieldstone::shard {
namespace {

// No write position reaches this mark, so a database whose salvage was interrupted is never served.
constexpr uint64_t kMarkDuringSalvage = UINT64_MAX;

}  // namespace

Database::Database(std::unique_ptr<ShardDirectory> directory, Resources& resources,
                   rocksdb::Env* env)
    : directory_(std::move(directory)),
      resources_(resources),
      disk_monitor_(directory_->path().string(), load_limits.disk_timeout),
      monitored_env_(MakeMonitoredEnv(env, disk_monitor_)),
      write_tracker_(directory_->mark_file()) {}

Database::~Database() = default;

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::filesystem::path& directory,
                                                         Resources& resources, rocksdb::Env* env) {
  return OpenDirectory(directory, resources, env,
                       /*salvage=*/false);
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenForSalvage(
    const std::filesystem::path& directory, Resources& resources) {
  return OpenDirectory(directory, resources, /*env=*/nullptr, /*salvage=*/true);
}

absl::StatusOr<std::unique_ptr<Database>> Database::OpenDirectory(
    const std::filesystem::path& directory, Resources& resources, rocksdb::Env* env, bool salvage) {
  ASSIGN_OR_RETURN(auto locked, ShardDirectory::Lock(directory));
  std::unique_ptr<Database> database(new Database(std::move(locked), resources, env));
  WriteTracker& tracker = database->write_tracker_;
  const std::optional<uint64_t> mark =
      database->directory_->is_new() ? std::nullopt : tracker.LoadMark();
  absl::StatusOr<std::shared_ptr<DbHandle>> handle = database->Recover(mark, salvage);
  if (const absl::Status& status = handle.status(); !status.ok()) {
    const char* remedy =
        "; if it is damaged, restore it from a copy, or accept the loss of a damaged write-ahead "
        "log with `fieldstone repair --data DIR`";
    if (salvage) remedy = "; only a copy or a backup can replace a damaged table or manifest";
    if (absl::IsResourceExhausted(status)) remedy = "; free some space";
    return WithMessage(status, absl::StrCat("cannot open the data directory ", directory.string(),
                                            ": ", status.message(), remedy));
  }
  database->synced_sequence_ = (*handle)->db().GetLatestSequenceNumber();
  const bool writable = (*handle)->failure().ok();
  database->reader_.SetHandle(*std::move(handle));
  RETURN_IF_ERROR(database->LoadHistory(mark));
  if (!database->data_loss_.empty()) return database;

  absl::Status prepare_status = database->directory_->PrepareForWrites();
  if (database->directory_->is_new()) return prepare_status;
  database->SetFault(prepare_status);
  database->has_been_writable_ = writable;
  // Without a mark the next Open() is stricter, so a failure here is harmless.
  if (writable && !salvage && mark != tracker.position()) {
    tracker.ResetMark(tracker.position()).IgnoreError();
  }
  return database;
}

absl::StatusOr<std::shared_ptr<DbHandle>> Database::Recover(std::optional<uint64_t> mark,
                                                            bool salvage) {
  DbHandle::OpenOptions open_options{*directory_, resources_, env_, {.salvage = salvage}};
  if (salvage) {
    RETURN_IF_ERROR(write_tracker_.ResetMark(kMarkDuringSalvage));
    absl::StatusOr<std::shared_ptr<DbHandle>> handle = DbHandle::Salvage(open_options);
    // Restore the mark, so that replacing the corrupt SST file is still enough to recover.
    if (!handle.ok()) RETURN_IF_ERROR(write_tracker_.ResetMark(mark));
    return handle;
  }
  // Only the mark distinguishes a torn tail from corruption of acknowledged writes.
  if (!mark) return DbHandle::Open(open_options);
  ASSIGN_OR_RETURN(const WalScanner::Prefix prefix, DbHandle::ScanWal(open_options));
  open_options.replay.last_record = last_wal_record_ = prefix.last_record;
  if (prefix.position < *mark) {
    v1::WriteHistory history;
    history.set_position(prefix.position);
    v1::HighWaterMark missing;
    missing.set_position(*mark);
    data_loss_ = *mark == kMarkDuringSalvage
                     ? "its repair did not finish"
                     : DescribeMissingWrites(history, missing) +
                           ", because its write-ahead log is truncated or damaged";
    return DbHandle::OpenReadOnly(open_options, LostWritesError(data_loss_));
  }
  return DbHandle::Open(open_options);
}

absl::Status Database::LoadHistory(std::optional<uint64_t> mark) {
  v1::WriteHistory history;
  RETURN_IF_ERROR(ReadMessage(keys::WriteHistory(), history));
  ASSIGN_OR_RETURN(const std::optional<uint64_t> stored, ReadNumber(keys::WritePosition()));
  const uint64_t position = stored.value_or(0);
  history.set_position(position);
  // A read-only handle has replayed records that may never have been synced.
  history.set_durable_position(
      reader_.handle()->failure().ok() ? position : std::min(position, mark.value_or(0)));
  write_tracker_.SetHistory(history);
  return absl::OkStatus();
}

absl::Status Database::Reopen() {
  const ReaderMutexLock pin_lock(pin_mutex_);
  const std::shared_ptr<DbHandle> failed = reader_.handle();
  failed->Abandon();
  {
    const MutexLock wait_for_writes(write_mutex_);
  }
  DbHandle::OpenOptions open_options{*directory_, resources_, env_};
  if (!has_been_writable_) open_options.replay.last_record = last_wal_record_;
  ASSIGN_OR_RETURN(auto next, DbHandle::OpenForWrite(open_options));
  // The in-memory indexes reflect the applied writes, so the disk must have exactly those.
  if (next->db().GetLatestSequenceNumber() != failed->db().GetLatestSequenceNumber()) {
    return absl::DataLossError(absl::StrCat("the write-ahead log on disk ends at sequence number ",
                                            next->db().GetLatestSequenceNumber(), ", expected ",
                                            failed->db().GetLatestSequenceNumber(),
                                            ", so the shard must be restarted"));
  }
  RETURN_IF_ERROR(next->failure());
  has_been_writable_ = true;
  write_tracker_.AdvanceDurablePosition(write_tracker_.position());
  reader_.SetHandle(std::move(next));
  return absl::OkStatus();
}

}  // namespace fieldstone::shard
