#include "shard/storage/identity_store.h"

#include <memory>
#include <optional>

#include "absl/strings/str_cat.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "rocksdb/iterator.h"
#include "rocksdb/options.h"
#include "shard/storage/keys.h"
#include "shard/storage/rocksdb_status.h"
#include "shard/storage/write_batch.h"

namespace fieldstone::shard {

absl::StatusOr<uint64_t> IdentityStore::LoadOrCreateUid(const std::string& topic) {
  ASSIGN_OR_RETURN(const std::optional<uint64_t> stored, database_.ReadNumber(keys::ShardUid()));
  ASSIGN_OR_RETURN(const storage::v1::LogPosition position, ReadLogPosition());
  const std::string directory = database_.directory().path().string();
  if (position.topic().empty() && !topic.empty()) {
    ASSIGN_OR_RETURN(const v1::Catalog catalog, ReadCatalog());
    if (catalog.revision() == 0) return 0;
    return absl::FailedPreconditionError(absl::StrCat(
        directory,
        " holds a shard that has no replicas: give a replica an empty directory, and move the "
        "documents with `fieldstone copy`"));
  }
  if (position.topic() != topic) {
    return absl::FailedPreconditionError(
        absl::StrCat(directory, " holds a replica of the Kafka topic ", position.topic(),
                     topic.empty() ? "" : ", not of " + topic,
                     ": give the --cluster and --shard-number that it was made with"));
  }
  WriteTracker& tracker = database_.write_tracker();
  uint64_t uid = stored.value_or(tracker.shard_uid());
  if (uid == 0) uid = GenerateRandomId();
  tracker.set_shard_uid(uid);
  if (!stored && database_.data_loss().empty()) RETURN_IF_ERROR(JoinLog(uid, {}));
  return uid;
}

absl::Status IdentityStore::JoinLog(uint64_t uid, const storage::v1::LogPosition& position) {
  WriteBatch batch(database_);
  batch.Put(kStateFamily, keys::ShardUid(), keys::Prefix(uid));
  if (!position.topic().empty()) {
    batch.Put(kStateFamily, keys::LogPosition(), position.SerializeAsString());
  }
  return database_.Commit(batch);
}

absl::Status IdentityStore::DetachFromLog() {
  ASSIGN_OR_RETURN(const storage::v1::LogPosition position, ReadLogPosition());
  if (position.topic().empty()) return absl::OkStatus();
  if (!position.complete()) {
    return absl::FailedPreconditionError(absl::StrCat(
        database_.directory().path().string(),
        " holds an incomplete replica that was still rebuilding: use another replica's directory"));
  }
  WriteBatch batch(database_);
  batch.Delete(kStateFamily, keys::LogPosition());
  return database_.Commit(batch);
}

absl::StatusOr<storage::v1::LogPosition> IdentityStore::ReadLogPosition() const {
  storage::v1::LogPosition position;
  RETURN_IF_ERROR(database_.ReadMessage(keys::LogPosition(), position));
  return position;
}

absl::Status IdentityStore::WriteLogPosition(const storage::v1::LogPosition& position) {
  WriteBatch batch(database_);
  batch.Put(kStateFamily, keys::LogPosition(), position.SerializeAsString());
  return database_.Write(batch);
}

absl::StatusOr<v1::Catalog> IdentityStore::ReadCatalog() const {
  v1::Catalog catalog;
  RETURN_IF_ERROR(database_.ReadMessage(keys::Catalog(), catalog));
  return catalog;
}

absl::StatusOr<v1::OrphanedCollections> IdentityStore::ReadOrphans() const {
  v1::OrphanedCollections orphans;
  RETURN_IF_ERROR(database_.ReadMessage(keys::Orphans(), orphans));
  return orphans;
}

absl::Status IdentityStore::CommitCatalog(const v1::Catalog& catalog,
                                          const v1::OrphanedCollections& orphans) {
  WriteBatch batch(database_);
  batch.Put(kStateFamily, keys::Catalog(), catalog.SerializeAsString());
  batch.Put(kStateFamily, keys::Orphans(), orphans.SerializeAsString());
  batch.CountAsWrite();
  return database_.Commit(batch);
}

absl::StatusOr<std::vector<uint64_t>> IdentityStore::ListStoredCollections(size_t family) const {
  std::vector<uint64_t> ids;
  const std::unique_ptr<rocksdb::Iterator> it(database_.reader().NewIterator({}, family));
  for (it->Seek(keys::Prefix(1)); it->Valid(); it->Seek(keys::Prefix(ids.back() + 1))) {
    ids.push_back(keys::DecodePrefix(it->key().ToStringView()));
  }
  RETURN_IF_ERROR(FromRocksDb(it->status()));
  return ids;
}

}  // namespace fieldstone::shard
