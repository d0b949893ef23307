#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "fieldstone/storage/v1/storage.pb.h"
#include "fieldstone/v1/document.pb.h"
#include "shard/storage/database.h"
#include "shard/storage/external_version.h"

namespace rocksdb {
class Snapshot;
}

namespace fieldstone::shard {

// A point-in-time view of one collection's stored documents. Thread-safe.
//
// A scan visits records in key order, and stops at the visitor's first error. If that error is
// StopScanning(), the scan returns OK.
class DocumentSnapshot {
 public:
  using Visitor =
      std::function<absl::Status(uint64_t sequence, std::string_view id, std::string_view json)>;

  static absl::Status StopScanning() { return absl::OutOfRangeError(""); }

  DocumentSnapshot(const Database& database, std::shared_ptr<const uint64_t> collection);
  DocumentSnapshot(const DocumentSnapshot&) = delete;
  DocumentSnapshot& operator=(const DocumentSnapshot&) = delete;
  ~DocumentSnapshot();

  // These return NOT_FOUND if no document has `id`.
  absl::StatusOr<fieldstone::v1::Document> Find(std::string_view id) const;
  absl::StatusOr<uint64_t> GetSequence(std::string_view id) const;
  // `sequence` must be that of a document that is live in this snapshot.
  absl::StatusOr<fieldstone::v1::Document> Read(uint64_t sequence) const;
  absl::StatusOr<ExternalVersion> ReadExternalVersion(std::string_view id) const;
  // Sets `document.external_version` if one is stored for `document.id`.
  absl::Status FillExternalVersion(fieldstone::v1::Document& document) const;

  absl::Status Scan(uint64_t first_sequence, const Visitor& visit) const;
  absl::Status ScanIds(
      const std::function<absl::Status(std::string_view id, uint64_t sequence)>& visit) const;
  absl::Status ScanExternalVersions(
      std::string_view first_id,
      const std::function<absl::Status(std::string_view id, uint64_t version)>& visit) const;
  absl::Status ScanIdempotencyRecords(
      std::string_view first_request_id,
      const std::function<absl::Status(storage::v1::IdempotencyRecord&)>& visit) const;
  absl::Status ScanChangeLog(
      uint64_t first_sequence,
      const std::function<absl::Status(uint64_t sequence, storage::v1::ChangeLogEntry&)>& visit)
      const;

 private:
  const Database& database_;
  const std::shared_ptr<const uint64_t> reader_token_;
  const uint64_t collection_;
  const rocksdb::Snapshot* const snapshot_;
};

// Reads one collection's records in the database, other than its segments' pages. DocumentBatch
// writes the documents. Thread-safe.
//
// Each version of a document is stored under an increasing sequence number, which is also its
// public version, so the documents double as the log that segments are built from. A replaced or
// deleted version is removed, and leaves a tombstone for as long as a stored segment may have its
// postings.
class DocumentStore {
 public:
  DocumentStore(Database& database, uint64_t collection)
      : database_(database), collection_(collection) {}

  Database& database() const { return database_; }
  uint64_t collection() const { return collection_; }
  // Expires once this store and all its snapshots are gone.
  std::weak_ptr<const void> readers() const { return reader_token_; }

  absl::StatusOr<uint64_t> ReadNextSequence() const;
  std::shared_ptr<const DocumentSnapshot> TakeSnapshot() const;
  // Returns the tombstones with sequence numbers in [first, end), ascending.
  absl::StatusOr<std::vector<uint64_t>> ReadTombstones(uint64_t first, uint64_t end) const;
  // Returns an empty record if there is none. The record may have expired.
  absl::StatusOr<storage::v1::IdempotencyRecord> ReadIdempotencyRecord(
      std::string_view request_id) const;
  absl::StatusOr<ExternalVersion> ReadExternalVersion(std::string_view id) const;
  absl::Status EraseChangeLog();

  absl::StatusOr<storage::v1::Manifest> ReadManifest() const;
  // Durably replaces the manifest, and removes tombstones that its segments do not need.
  absl::Status CommitManifest(const storage::v1::Manifest& manifest,
                              std::span<const uint64_t> obsolete_tombstones);

 private:
  Database& database_;
  const uint64_t collection_;
  const std::shared_ptr<const uint64_t> reader_token_ = std::make_shared<uint64_t>(collection_);
};

}  // namespace fieldstone::shard
