#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "fieldstone/storage/v1/storage.pb.h"
#include "shard/storage/document_store.h"
#include "shard/storage/write_sink.h"

namespace fieldstone::shard {

// Changes to one collection's documents, written atomically. No other batch of the collection may
// be written between LookUpIds() and Write(). Not thread-safe.
class DocumentBatch final : public WriteSink {
 public:
  DocumentBatch(DocumentStore& store, uint64_t next_sequence)
      : store_(store), first_sequence_(next_sequence), next_sequence_(next_sequence) {}

  absl::Status LookUpIds(std::span<const std::string_view> ids) override;
  uint64_t GetVersion(size_t item) const override {
    return documents_[document_indexes_[item]].sequence;
  }
  absl::StatusOr<std::string> GetJson(size_t item) const override;
  bool MayHaveOrigin(size_t item) const override;
  absl::StatusOr<ExternalVersion> GetExternalVersion(std::string_view id) const override;
  absl::StatusOr<storage::v1::IdempotencyRecord> GetIdempotencyRecord(
      const std::string& request_id) const override {
    return store_.ReadIdempotencyRecord(request_id);
  }
  void Put(size_t item, std::string_view json) override;
  void Delete(size_t item) override;
  void SetExternalVersion(std::string_view id, ExternalVersion version) override {
    external_versions_[id] = version;
  }
  void PutIdempotencyRecord(storage::v1::IdempotencyRecord record) override {
    idempotency_records_.push_back(std::move(record));
  }

  // Adds a change log entry under the next sequence number. Entries record the changes that a scan
  // of the documents would miss.
  void AppendToChangeLog(storage::v1::ChangeLogEntry entry) {
    change_log_.emplace_back(next_sequence_++, std::move(entry));
  }
  // Adds change log entries for all of the batch's deletions, external versions and idempotency
  // records.
  void LogAllChanges();
  // `sequence` must not be below next_sequence().
  void SkipTo(uint64_t sequence) { next_sequence_ = sequence; }

  // Applies the batch. It is durable after Database::Sync().
  absl::Status Write();

  uint64_t next_sequence() const { return next_sequence_; }
  size_t put_count() const { return versions_.size(); }
  // Returns the sequence numbers of the stored versions that the batch replaces or deletes,
  // ascending.
  std::vector<uint64_t> GetRemovedSequences() const;
  // The total JSON size of the versions that the batch stores.
  size_t json_bytes() const { return json_bytes_; }

 private:
  // One distinct id. Its sequence numbers are 0 where there is no document.
  struct Document {
    std::string_view id;
    uint64_t stored_sequence;
    uint64_t sequence;
    // The index in `versions_` of its latest put, unless that has been deleted.
    std::optional<size_t> version;
  };

  struct Version {
    // Null once a later change has replaced it.
    const Document* document;
    std::string_view json;
  };

  DocumentStore& store_;
  const uint64_t first_sequence_;
  uint64_t next_sequence_;
  // Sorted by id, since RocksDB looks up and inserts sorted keys much faster.
  std::vector<Document> documents_;
  std::vector<std::string> id_keys_;
  std::vector<uint32_t> document_indexes_;
  // The puts, in order of sequence number.
  std::vector<Version> versions_;
  size_t json_bytes_ = 0;
  // No stored version from this sequence number on has an origin, so replacing one needs no read.
  // Unset in a collection that only earlier releases have written to.
  std::optional<uint64_t> origin_bound_;
  // The external versions that the batch changes, by id.
  std::map<std::string_view, ExternalVersion> external_versions_;
  std::vector<storage::v1::IdempotencyRecord> idempotency_records_;
  std::vector<std::pair<uint64_t, storage::v1::ChangeLogEntry>> change_log_;
};

}  // namespace fieldstone::shard
