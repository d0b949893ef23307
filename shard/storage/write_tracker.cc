#include "shard/storage/write_tracker.h"

#include <chrono>
#include <string>

#include "common/base/status_macros.h"
#include "rocksdb/write_batch.h"
#include "shard/storage/db_handle.h"
#include "shard/storage/keys.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {
namespace {

// A mark from before the oldest epoch that is kept can be compared by its position alone.
constexpr int kMaxEpochs = 32;
constexpr std::chrono::milliseconds kMarkSyncInterval{500};

}  // namespace

WriteTracker::~WriteTracker() { StartMarkSync(); }

std::optional<uint64_t> WriteTracker::LoadMark() {
  const std::optional<std::string> contents = mark_file_.Read();
  if (!contents || contents->size() != 2 * sizeof(uint64_t)) return std::nullopt;
  shard_uid_ = keys::DecodePrefix(*contents);
  return keys::DecodeSuffix(*contents);
}

absl::Status WriteTracker::ResetMark(std::optional<uint64_t> position) {
  const MutexLock lock(mark_mutex_);
  RETURN_IF_ERROR(mark_file_.Write(position ? keys::Numbered(shard_uid_, *position) : ""));
  return mark_file_.Sync();
}

void WriteTracker::FreezeMark() {
  const MutexLock lock(mark_mutex_);
  mark_frozen_ = true;
}

v1::WriteHistory WriteTracker::GetHistory() const {
  const MutexLock lock(history_mutex_);
  v1::WriteHistory history = history_;
  history.set_durable_position(durable_position_);
  history.set_position(position_);
  return history;
}

void WriteTracker::SetHistory(const v1::WriteHistory& history) {
  const MutexLock lock(history_mutex_);
  history_ = history;
  position_ = history.position();
  durable_position_ = history.durable_position();
}

rocksdb::Status WriteTracker::Write(DbHandle& handle, rocksdb::WriteBatch& batch) {
  const MutexLock write_lock(write_mutex_);
  const uint64_t position = position_ + 1;
  rocksdb::ColumnFamilyHandle* const state = handle.family(kStateFamily);
  rocksdb::Status status = batch.Put(state, keys::WritePosition(), keys::Prefix(position));
  std::optional<v1::WriteHistory> next_history;
  if (status.ok() && !epoch_started_) {
    auto& epochs = *next_history.emplace(GetHistory()).mutable_epochs();
    if (epochs.size() >= kMaxEpochs) epochs.erase(epochs.begin());
    v1::Epoch& epoch = *epochs.Add();
    epoch.set_id(incarnation_);
    epoch.set_first_position(position);
    status = batch.Put(state, keys::WriteHistory(), next_history->SerializeAsString());
  }
  if (status.ok()) status = handle.db().Write({}, &batch);
  if (!status.ok()) return status;

  const MutexLock lock(history_mutex_);
  if (next_history) history_ = *std::move(next_history);
  epoch_started_ = true;
  position_ = position;
  return status;
}

void WriteTracker::AdvanceDurablePosition(uint64_t position) {
  const MutexLock lock(mark_mutex_);
  if (position <= durable_position_) return;
  if (!mark_frozen_) LogFirstFailure(mark_file_.Write(keys::Numbered(shard_uid_, position)));
  durable_position_ = position;
}

void WriteTracker::SyncMarkIfDue() {
  const Deadline now = Clock::now();
  if (now < next_mark_sync_) return;
  next_mark_sync_ = now + kMarkSyncInterval;
  StartMarkSync();
}

void WriteTracker::StartMarkSync() {
  if (!mark_file_.needs_sync() || sync_queued_.exchange(true)) return;
  mark_syncer_.Submit([this] {
    sync_queued_ = false;
    LogFirstFailure(mark_file_.Sync());
  });
}

void WriteTracker::LogFirstFailure(const absl::Status& status) {
  if (!status.ok() && !failure_logged_.exchange(true)) {
    spdlog::warn("the high-water mark may lag: {}", std::string(status.message()));
  }
}

}  // namespace fieldstone::shard
