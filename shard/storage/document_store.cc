#include "shard/storage/document_store.h"

#include <algorithm>
#include <array>
#include <string>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "rocksdb/db.h"
#include "shard/storage/document_encoding.h"
#include "shard/storage/keys.h"
#include "shard/storage/rocksdb_status.h"
#include "shard/storage/write_batch.h"

namespace fieldstone::shard {
namespace {

// Visits the keys of `family` in [first, end).
absl::Status ScanRange(
    const Database& database, size_t family, rocksdb::ReadOptions options, const std::string& first,
    const std::string& end,
    const std::function<absl::Status(std::string_view key, std::string_view value)>& visit) {
  const rocksdb::Slice bound(end);
  options.iterate_upper_bound = &bound;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> it(database.reader().NewIterator(options, family));
  for (it->Seek(first); it->Valid(); it->Next()) {
    absl::Status status = visit(it->key().ToStringView(), it->value().ToStringView());
    if (!status.ok()) return status == DocumentSnapshot::StopScanning() ? absl::OkStatus() : status;
  }
  return FromRocksDb(it->status());
}

absl::Status ParseStoredMessage(std::string_view value, google::protobuf::MessageLite& message) {
  if (message.ParseFromArray(value.data(), static_cast<int>(value.size()))) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("a stored ", message.GetTypeName(), " is damaged"));
}

rocksdb::ReadOptions MakeReadOptions(const rocksdb::Snapshot* snapshot) {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot;
  return options;
}

absl::StatusOr<ExternalVersion> ReadExternalVersionAt(const Database& database,
                                                      const rocksdb::Snapshot* snapshot,
                                                      uint64_t collection, std::string_view id) {
  std::string value;
  const rocksdb::Status status = database.reader().Get(
      MakeReadOptions(snapshot), kStateFamily, keys::ExternalVersion(collection, id), &value);
  if (!status.IsNotFound()) RETURN_IF_ERROR(FromRocksDb(status));
  return DecodeExternalVersion(value);
}

}  // namespace

DocumentSnapshot::DocumentSnapshot(const Database& database,
                                   std::shared_ptr<const uint64_t> collection)
    : database_(database),
      reader_token_(std::move(collection)),
      collection_(*reader_token_),
      snapshot_(database.reader().GetSnapshot()) {}

DocumentSnapshot::~DocumentSnapshot() { database_.reader().ReleaseSnapshot(snapshot_); }

absl::StatusOr<fieldstone::v1::Document> DocumentSnapshot::Find(std::string_view id) const {
  ASSIGN_OR_RETURN(const uint64_t sequence, GetSequence(id));
  return Read(sequence);
}

absl::StatusOr<uint64_t> DocumentSnapshot::GetSequence(std::string_view id) const {
  std::string value;
  const rocksdb::Status status = database_.reader().Get(MakeReadOptions(snapshot_), kIdsFamily,
                                                        keys::Id(collection_, id), &value);
  ASSIGN_OR_RETURN(const uint64_t sequence, DecodeSequence(status, value));
  if (sequence != 0) return sequence;
  return absl::NotFoundError(absl::StrCat("no document has the id '", std::string(id), "'"));
}

absl::StatusOr<fieldstone::v1::Document> DocumentSnapshot::Read(uint64_t sequence) const {
  rocksdb::PinnableSlice value;
  RETURN_IF_ERROR(
      FromRocksDb(database_.reader().Get(MakeReadOptions(snapshot_), kDocumentsFamily,
                                         keys::Numbered(collection_, sequence), &value)));
  ASSIGN_OR_RETURN(const StoredDocument stored, StoredDocument::Decode(value.ToStringView()));
  fieldstone::v1::Document document;
  document.set_id(std::string(stored.id));
  document.set_json(std::string(stored.json));
  document.set_version(sequence);
  return document;
}

absl::StatusOr<ExternalVersion> DocumentSnapshot::ReadExternalVersion(std::string_view id) const {
  return ReadExternalVersionAt(database_, snapshot_, collection_, id);
}

absl::Status DocumentSnapshot::FillExternalVersion(fieldstone::v1::Document& document) const {
  ASSIGN_OR_RETURN(const ExternalVersion version, ReadExternalVersion(document.id()));
  if (version) document.set_external_version(*version);
  return absl::OkStatus();
}

absl::Status DocumentSnapshot::Scan(uint64_t first_sequence, const Visitor& visit) const {
  return ScanRange(database_, kDocumentsFamily, MakeReadOptions(snapshot_),
                   keys::Numbered(collection_, first_sequence), keys::Prefix(collection_ + 1),
                   [&](std::string_view key, std::string_view value) -> absl::Status {
                     ASSIGN_OR_RETURN(const StoredDocument stored, StoredDocument::Decode(value));
                     return visit(keys::DecodeSuffix(key), stored.id, stored.json);
                   });
}

absl::Status DocumentSnapshot::ScanIds(
    const std::function<absl::Status(std::string_view, uint64_t)>& visit) const {
  const std::string prefix = keys::Prefix(collection_);
  return ScanRange(database_, kIdsFamily, MakeReadOptions(snapshot_), prefix,
                   keys::Prefix(collection_ + 1),
                   [&](std::string_view key, std::string_view value) -> absl::Status {
                     ASSIGN_OR_RETURN(const uint64_t sequence, DecodeSequence({}, value));
                     return visit(key.substr(prefix.size()), sequence);
                   });
}

absl::Status DocumentSnapshot::ScanExternalVersions(
    std::string_view first_id,
    const std::function<absl::Status(std::string_view, uint64_t)>& visit) const {
  const size_t prefix_size = keys::ExternalVersion(collection_, "").size();
  return ScanRange(database_, kStateFamily, MakeReadOptions(snapshot_),
                   keys::ExternalVersion(collection_, first_id),
                   keys::ExternalVersionsEnd(collection_),
                   [&](std::string_view key, std::string_view value) -> absl::Status {
                     ASSIGN_OR_RETURN(const ExternalVersion version, DecodeExternalVersion(value));
                     return version ? visit(key.substr(prefix_size), *version) : absl::OkStatus();
                   });
}

absl::Status DocumentSnapshot::ScanIdempotencyRecords(
    std::string_view first_request_id,
    const std::function<absl::Status(storage::v1::IdempotencyRecord&)>& visit) const {
  // The end key follows every request id, since UTF-8 never has the byte 0xff.
  return ScanRange(database_, kStateFamily, MakeReadOptions(snapshot_),
                   keys::IdempotencyRecord(collection_, first_request_id),
                   keys::IdempotencyRecord(collection_, "\xff"),
                   [&](std::string_view /*key*/, std::string_view value) {
                     storage::v1::IdempotencyRecord record;
                     RETURN_IF_ERROR(ParseStoredMessage(value, record));
                     return visit(record);
                   });
}

absl::Status DocumentSnapshot::ScanChangeLog(
    uint64_t first_sequence,
    const std::function<absl::Status(uint64_t, storage::v1::ChangeLogEntry&)>& visit) const {
  return ScanRange(database_, kStateFamily, MakeReadOptions(snapshot_),
                   keys::ChangeLogEntry(collection_, first_sequence),
                   keys::ChangeLogEntry(collection_, UINT64_MAX),
                   [&](std::string_view key, std::string_view value) {
                     storage::v1::ChangeLogEntry entry;
                     RETURN_IF_ERROR(ParseStoredMessage(value, entry));
                     return visit(keys::DecodeSuffix(key), entry);
                   });
}

absl::StatusOr<storage::v1::IdempotencyRecord> DocumentStore::ReadIdempotencyRecord(
    std::string_view request_id) const {
  storage::v1::IdempotencyRecord record;
  RETURN_IF_ERROR(database_.ReadMessage(keys::IdempotencyRecord(collection_, request_id), record));
  return record;
}

absl::StatusOr<ExternalVersion> DocumentStore::ReadExternalVersion(std::string_view id) const {
  return ReadExternalVersionAt(database_, /*snapshot=*/nullptr, collection_, id);
}

absl::Status DocumentStore::EraseChangeLog() {
  WriteBatch batch(database_);
  batch.DeleteRange(kStateFamily, keys::ChangeLogEntry(collection_, 0),
                    keys::ChangeLogEntry(collection_, UINT64_MAX));
  return database_.Write(batch);
}

absl::StatusOr<uint64_t> DocumentStore::ReadNextSequence() const {
  ASSIGN_OR_RETURN(const std::optional<uint64_t> next,
                   database_.ReadNumber(keys::NextSequence(collection_)));
  return next.value_or(1);
}

std::shared_ptr<const DocumentSnapshot> DocumentStore::TakeSnapshot() const {
  return std::make_shared<const DocumentSnapshot>(database_, reader_token_);
}

absl::StatusOr<std::vector<uint64_t>> DocumentStore::ReadTombstones(uint64_t first,
                                                                    uint64_t end) const {
  std::vector<uint64_t> sequences;
  RETURN_IF_ERROR(ScanRange(database_, kStateFamily, {}, keys::Tombstone(collection_, first),
                            keys::Tombstone(collection_, end),
                            [&](std::string_view key, std::string_view /*value*/) {
                              sequences.push_back(keys::DecodeSuffix(key));
                              return absl::OkStatus();
                            }));
  return sequences;
}

absl::StatusOr<storage::v1::Manifest> DocumentStore::ReadManifest() const {
  storage::v1::Manifest manifest;
  RETURN_IF_ERROR(database_.ReadMessage(keys::Manifest(collection_), manifest));
  return manifest;
}

absl::Status DocumentStore::CommitManifest(const storage::v1::Manifest& manifest,
                                           std::span<const uint64_t> obsolete_tombstones) {
  WriteBatch batch(database_);
  batch.Put(kStateFamily, keys::Manifest(collection_), manifest.SerializeAsString());
  for (const uint64_t sequence : obsolete_tombstones) {
    batch.Delete(kStateFamily, keys::Tombstone(collection_, sequence));
  }
  return database_.Commit(batch);
}

}  // namespace fieldstone::shard
