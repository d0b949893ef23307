#include "shard/storage/repair.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "common/shard_api/high_water_mark.h"
#include "shard/storage/document_store.h"
#include "shard/storage/external_version.h"
#include "shard/storage/identity_store.h"
#include "shard/storage/keys.h"
#include "shard/storage/peer_mark_store.h"
#include "shard/storage/write_batch.h"

namespace fieldstone::shard {
namespace {

// Skips the versions that lost writes may have had, so that `if_version` cannot match a new one.
constexpr uint64_t kVersionsSkippedByRepair = uint64_t{1} << 30;
constexpr int kRepairBatchSize = 10'000;

// Calls `visit` for each document of `store`, in order of version, with a batch to add changes to.
absl::Status RewriteByDocument(
    const DocumentStore& store,
    absl::FunctionRef<absl::Status(uint64_t sequence, std::string_view id, WriteBatch& batch)>
        visit) {
  Database& database = store.database();
  std::optional<WriteBatch> batch(std::in_place, database);
  int64_t document_count = 0;
  RETURN_IF_ERROR(store.TakeSnapshot()->Scan(
      0, [&](uint64_t sequence, std::string_view id, std::string_view /*json*/) {
        if (++document_count % kRepairBatchSize == 0) {
          RETURN_IF_ERROR(database.Write(*batch));
          batch.emplace(database);
        }
        return visit(sequence, id, *batch);
      }));
  return database.Write(*batch);
}

// Column families are flushed separately, so after a salvage each may reflect a different point in
// time. This rebuilds the ids and the state from the documents, and discards the segments.
absl::Status ReconcileCollection(Database& database, uint64_t collection) {
  const DocumentStore store(database, collection);
  WriteBatch derived(database);
  derived.DeleteRange(kIdsFamily, keys::Prefix(collection), keys::Prefix(collection + 1));
  derived.Delete(kStateFamily, keys::Manifest(collection));
  derived.Delete(kStateFamily, keys::OriginBound(collection));
  derived.DeleteRange(kStateFamily, keys::Tombstone(collection, 0),
                      keys::Tombstone(collection, UINT64_MAX));
  // An idempotency record would acknowledge the retry of a lost write without storing it.
  derived.DeleteRange(kStateFamily, keys::IdempotencyRecord(collection, ""),
                      keys::IdempotencyRecord(collection, "\xff"));
  RETURN_IF_ERROR(database.Write(derived));

  ASSIGN_OR_RETURN(uint64_t next_sequence, store.ReadNextSequence());
  RETURN_IF_ERROR(
      RewriteByDocument(store, [&](uint64_t sequence, std::string_view id, WriteBatch& batch) {
        batch.Put(kIdsFamily, keys::Id(collection, id), keys::Prefix(sequence));
        next_sequence = std::max(next_sequence, sequence + 1);
        return absl::OkStatus();
      }));
  // The removal of a replaced version may have been lost, and its replacement kept.
  const std::shared_ptr<const DocumentSnapshot> ids = store.TakeSnapshot();
  RETURN_IF_ERROR(RewriteByDocument(
      store, [&](uint64_t sequence, std::string_view id, WriteBatch& batch) -> absl::Status {
        ASSIGN_OR_RETURN(const uint64_t latest, ids->GetSequence(id));
        if (latest != sequence)
          batch.Delete(kDocumentsFamily, keys::Numbered(collection, sequence));
        return absl::OkStatus();
      }));
  WriteBatch counter(database);
  counter.Put(kStateFamily, keys::NextSequence(collection), keys::Prefix(next_sequence));
  return database.Write(counter);
}

// If the state family was flushed past the damage, it has external versions of lost writes, which
// would make resending those writes stale. Nothing tells them from the others, so all are lowered
// by one: the latest write of each id is accepted again, and older ones are still rejected.
absl::Status DecrementExternalVersions(Database& database, uint64_t collection) {
  std::optional<WriteBatch> batch(std::in_place, database);
  int64_t version_count = 0;
  const auto snapshot = DocumentStore(database, collection).TakeSnapshot();
  RETURN_IF_ERROR(snapshot->ScanExternalVersions(
      "", [&](std::string_view id, uint64_t version) -> absl::Status {
        if (IsHasDeletionsFlag(id)) return absl::OkStatus();
        if (++version_count % kRepairBatchSize == 0) {
          RETURN_IF_ERROR(database.Write(*batch));
          batch.emplace(database);
        }
        const std::string key = keys::ExternalVersion(collection, id);
        if (version == 0) {
          batch->Delete(kStateFamily, key);
        } else {
          batch->Put(kStateFamily, key, EncodeExternalVersion(version - 1));
        }
        return absl::OkStatus();
      }));
  return database.Write(*batch);
}

absl::Status SupersedeMarks(Database& database, uint64_t min_repaired_at) {
  const IdentityStore identity(database);
  ASSIGN_OR_RETURN(const std::vector<uint64_t> collections, identity.ListStoredCollections());
  WriteBatch batch(database);
  for (const uint64_t collection : collections) {
    ASSIGN_OR_RETURN(const uint64_t next, DocumentStore(database, collection).ReadNextSequence());
    batch.Put(kStateFamily, keys::NextSequence(collection),
              keys::Prefix(next + kVersionsSkippedByRepair));
  }
  RETURN_IF_ERROR(database.Write(batch));

  // A time, not a count: the directory may be older than an earlier repair.
  const uint64_t now = std::chrono::duration_cast<std::chrono::microseconds>(
                           std::chrono::system_clock::now().time_since_epoch())
                           .count();
  v1::WriteHistory history = database.write_tracker().GetHistory();
  history.set_repaired_at(std::max({now, history.repaired_at() + 1, min_repaired_at}));
  ASSIGN_OR_RETURN(const v1::Catalog catalog, identity.ReadCatalog());
  history.set_repaired_revision(catalog.revision());
  return database.ReplaceHistory(history);
}

absl::Status CheckNotReplica(Database& database) {
  ASSIGN_OR_RETURN(const storage::v1::LogPosition position,
                   IdentityStore(database).ReadLogPosition());
  if (position.topic().empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      database.directory().path().string(),
      " holds a replica, which reads what it has lost from Kafka: start it, with an empty "
      "directory if it does not open"));
}

}  // namespace

absl::StatusOr<std::string> RepairWriteAheadLog(const std::filesystem::path& directory,
                                                Resources& resources) {
  std::string data_loss;
  // RocksDB refuses to open a database that has a table with later writes than its logs.
  bool tables_may_be_ahead = false;
  if (const auto opened = Database::Open(directory, resources); opened.ok()) {
    data_loss = (*opened)->data_loss();
  } else if (absl::IsDataLoss(opened.status())) {
    tables_may_be_ahead = true;
    const absl::string_view message = opened.status().message();
    data_loss = absl::StrCat("it has lost the writes after the damage in its write-ahead log (",
                             message.substr(0, message.rfind("; if it is damaged")), ")");
  } else {
    return opened.status();
  }
  if (data_loss.empty()) return data_loss;

  ASSIGN_OR_RETURN(const auto database, Database::OpenForSalvage(directory, resources));
  RETURN_IF_ERROR(CheckNotReplica(*database));
  std::set<uint64_t> collections;
  for (const size_t family : {kStateFamily, kIdsFamily, kDocumentsFamily}) {
    ASSIGN_OR_RETURN(const std::vector<uint64_t> ids,
                     IdentityStore(*database).ListStoredCollections(family));
    collections.insert(ids.begin(), ids.end());
  }
  for (const uint64_t id : collections) {
    RETURN_IF_ERROR(ReconcileCollection(*database, id));
    if (tables_may_be_ahead) RETURN_IF_ERROR(DecrementExternalVersions(*database, id));
  }
  RETURN_IF_ERROR(SupersedeMarks(*database, /*min_repaired_at=*/0));
  RETURN_IF_ERROR(database->write_tracker().ResetMark(database->write_tracker().position()));
  return data_loss;
}

absl::StatusOr<std::string> AcceptLostWrites(const std::filesystem::path& directory,
                                             Resources& resources) {
  ASSIGN_OR_RETURN(const auto database, Database::Open(directory, resources));
  RETURN_IF_ERROR(CheckNotReplica(*database));
  ASSIGN_OR_RETURN(const uint64_t uid, IdentityStore(*database).LoadOrCreateUid(""));
  v1::MarkState state;
  PeerMarkStore(directory).CopyTo(state);
  const v1::HighWaterMark& mark = (*state.mutable_table()->mutable_marks())[uid];
  const v1::WriteHistory history = database->write_tracker().GetHistory();
  RETURN_IF_ERROR(SupersedeMarks(*database, mark.repaired_at() + 1));
  return ContainsMark(history, mark) ? "" : DescribeMissingWrites(history, mark);
}

absl::Status FinishRestore(const std::filesystem::path& directory, Resources& resources,
                           uint64_t restore_id) {
  ASSIGN_OR_RETURN(const auto database, Database::Open(directory, resources));
  RETURN_IF_ERROR(IdentityStore(*database).DetachFromLog());
  v1::WriteHistory history = database->write_tracker().GetHistory();
  history.set_restore_id(restore_id);
  return database->ReplaceHistory(history);
}

}  // namespace fieldstone::shard
