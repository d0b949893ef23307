#include "shard/storage/peer_mark_store.h"

#include <string>

#include "common/shard_api/high_water_mark.h"

namespace fieldstone::shard {

PeerMarkStore::PeerMarkStore(const std::filesystem::path& directory)
    : file_(directory / kFileName) {
  if (!table_.ParseFromString(file_.Read().value_or(""))) table_.Clear();
}

void PeerMarkStore::CopyTo(v1::MarkState& state) const {
  const MutexLock lock(mutex_);
  *state.mutable_table() = table_;
  state.set_table_unsaved(saved_version_ != version_);
}

void PeerMarkStore::Apply(const v1::ExchangeMarksRequest& request) {
  if (!file_mutex_.try_lock()) return ApplyToTable(request);
  const MutexLock file_lock(file_mutex_, std::adopt_lock);
  ApplyToTable(request);
  SaveTable();
}

void PeerMarkStore::ApplyToTable(const v1::ExchangeMarksRequest& request) {
  const MutexLock lock(mutex_);
  if (ApplyMarkExchange(request, table_)) ++version_;
}

void PeerMarkStore::SaveTable() {
  MutexLock lock(mutex_);
  if (saved_version_ == version_) return;
  const uint64_t version = version_;
  const std::string contents = table_.SerializeAsString();
  lock.Unlock();
  if (!file_.Write(contents).ok() || !file_.Sync().ok()) return;
  lock.Lock();
  saved_version_ = version;
}

}  // namespace fieldstone::shard
