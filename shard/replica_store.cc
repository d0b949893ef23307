#include "shard/replica_store.h"

#include "common/base/status_macros.h"
#include "shard/shard.h"
#include "shard/shard_state.h"
#include "shard/storage/identity_store.h"

namespace fieldstone::shard {

ReplicaStore::ReplicaStore(Shard& shard) : state_(shard.state_.get()) {}

uint64_t ReplicaStore::shard_uid() const { return state_->collections.shard_uid(); }

uint64_t ReplicaStore::catalog_revision() const { return state_->collections.revision(); }

absl::Status ReplicaStore::JoinLog(uint64_t uid, const storage::v1::LogPosition& position) const {
  return state_->collections.JoinLog(uid, position);
}

absl::StatusOr<storage::v1::LogPosition> ReplicaStore::ReadLogPosition() const {
  return IdentityStore(*state_->database).ReadLogPosition();
}

absl::Status ReplicaStore::WriteLogPosition(const storage::v1::LogPosition& position) const {
  // Otherwise a crash could leave `position` past changes to a collection that the stored catalog
  // does not list.
  RETURN_IF_ERROR(state_->collections.StoreCatalogIfDirty());
  return IdentityStore(*state_->database).WriteLogPosition(position);
}

absl::StatusOr<v1::WriteResponse> ReplicaStore::ResolveWrite(const v1::WriteRequest& request,
                                                             PendingLogBatch& log_batch) const {
  return state_->WithCollection(request.target(), [&](Collection& collection) {
    return collection.ResolveWrite(request, log_batch);
  });
}

absl::Status ReplicaStore::ApplyChanges(std::span<const Change> changes) const {
  if (changes.empty()) return absl::OkStatus();
  const CollectionSet& collections = state_->collections;
  return collections.WithCollectionById(changes.front().collection_id, [&](Collection& collection) {
    RETURN_IF_ERROR(collections.StoreCatalogIfDirty());
    return collection.ApplyChanges(changes);
  });
}

absl::Status ReplicaStore::RefreshAll() const {
  absl::Status status;
  state_->collections.ForEach([&](uint64_t id, const Collection& /*collection*/) {
    status.Update(state_->collections.WithCollectionById(id, &Collection::Refresh));
  });
  return status;
}

absl::StatusOr<v1::DeleteWhereResponse> ReplicaStore::DeleteWhere(
    const v1::DeleteWhereRequest& request,
    const std::function<absl::StatusOr<v1::WriteResponse>(const v1::WriteRequest&)>& write) const {
  return state_->DeleteWhere(
      request,
      [&write](Collection& /*collection*/, const v1::WriteRequest& batch) { return write(batch); });
}

}  // namespace fieldstone::shard
