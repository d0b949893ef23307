#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/base/status_macros.h"
#include "fieldstone/storage/v1/storage.pb.h"
#include "shard/storage/external_version.h"

namespace fieldstone::shard {

// Receives the changes that one write makes to a collection. Its reads reflect its earlier changes.
// DocumentBatch stores the changes, and PendingLogBatch collects them for the replication log.
class WriteSink {
 public:
  // Looks up the ids that the write may change. `ids` may have duplicates, and its strings must
  // outlive the sink. An `item` in the other methods is an index into `ids`.
  virtual absl::Status LookUpIds(std::span<const std::string_view> ids) = 0;

  // Returns zero if the document does not exist.
  virtual uint64_t GetVersion(size_t item) const = 0;
  // The document must exist.
  virtual absl::StatusOr<std::string> GetJson(size_t item) const = 0;
  // False only if the document has no kOriginKey. It must exist, and is not read.
  virtual bool MayHaveOrigin(size_t item) const = 0;
  // `id` need not have been passed to LookUpIds().
  virtual absl::StatusOr<ExternalVersion> GetExternalVersion(std::string_view id) const = 0;
  // As DocumentStore::ReadIdempotencyRecord().
  virtual absl::StatusOr<storage::v1::IdempotencyRecord> GetIdempotencyRecord(
      const std::string& request_id) const = 0;

  // INVALID_ARGUMENT if the sink's own limit on documents, below kMaxDocumentBytes, excludes
  // `json`.
  virtual absl::Status CheckSize(std::string_view /*json*/) const { return absl::OkStatus(); }
  // `json` must outlive the sink.
  virtual void Put(size_t item, std::string_view json) = 0;
  virtual void Delete(size_t item) = 0;
  // `id` must outlive the sink.
  virtual void SetExternalVersion(std::string_view id, ExternalVersion version) = 0;
  virtual void PutIdempotencyRecord(storage::v1::IdempotencyRecord record) = 0;

  // These read and set the collection's has-deletions flag. See kHasDeletionsFlagId.
  absl::StatusOr<bool> GetHasDeletions() const {
    ASSIGN_OR_RETURN(const ExternalVersion flag, GetExternalVersion(kHasDeletionsFlagId));
    return flag.has_value();
  }
  void SetHasDeletions() { SetExternalVersion(kHasDeletionsFlagId, kHasDeletionsFlagVersion); }

 protected:
  ~WriteSink() = default;
};

}  // namespace fieldstone::shard
