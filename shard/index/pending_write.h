#pragma once

#include <cstddef>
#include <deque>
#include <string>

#include "absl/status/status.h"
#include "common/schema/document.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "shard/storage/write_sink.h"

namespace fieldstone::shard {

// Resolves the mutations of one WriteRequest into changes and results: validates them, checks their
// preconditions, applies patches and deduplicates retries. Not thread-safe.
class PendingWrite {
 public:
  // Validates the mutations, which needs no lock. The arguments must outlive this.
  PendingWrite(const v1::WriteRequest& request, const Schema& schema);

  // Adds to `batch` the mutations that are valid, meet their preconditions, and are not retries.
  // This object must outlive `batch`. Returns INVALID_ARGUMENT if a different request has used the
  // request id.
  absl::Status AddTo(WriteSink& batch);

  v1::WriteResponse& response() { return response_; }

 private:
  absl::Status Validate(const v1::Mutation& mutation, const std::string& json);
  // Returns the request's stored record or a new one, or an empty one if the request has no id.
  absl::StatusOr<storage::v1::IdempotencyRecord> FindIdempotencyRecord(
      const WriteSink& batch) const;
  absl::Status ImportIdempotencyRecords(WriteSink& batch) const;
  // Reports a rejected mutation in `result`. A returned error fails the whole request.
  absl::Status ResolveMutation(const v1::Mutation& mutation, size_t item, WriteSink& batch,
                               fieldstone::v1::WriteResult& result);
  // Puts, patches or deletes the document. Reports failures as ResolveMutation() does.
  absl::Status ApplyToDocument(const v1::Mutation& mutation, size_t item, WriteSink& batch,
                               fieldstone::v1::WriteResult& result);

  const v1::WriteRequest& request_;
  const Schema& schema_;
  DocumentParser parser_;
  v1::WriteResponse response_;
  std::deque<std::string> patched_;
  size_t patched_bytes_ = 0;
  // The number of documents deleted, other than with VERSION_TYPE_FORCE.
  uint64_t deleted_count_ = 0;
};

}  // namespace fieldstone::shard
