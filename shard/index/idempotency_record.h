#pragma once

#include <cstdint>
#include <map>

#include "absl/status/statusor.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "fieldstone/storage/v1/storage.pb.h"
#include "fieldstone/v1/document.pb.h"
#include "shard/index/change.h"

namespace fieldstone::shard {

// The results of a request's mutations, by `Mutation.batch_index`.
using ResultsByIndex = std::map<uint32_t, fieldstone::v1::WriteResult>;

// Adds the results in `record` to `results`.
void ReadResults(const storage::v1::IdempotencyRecord& record, ResultsByIndex& results);

// Appends results to an idempotency record, from which a retry of the request is answered. Results
// are delta-encoded, so they are smallest in order of index. `record` must outlive the writer.
class IdempotencyRecordWriter {
 public:
  explicit IdempotencyRecordWriter(storage::v1::IdempotencyRecord& record);

  void Add(uint32_t index, const fieldstone::v1::WriteResult& result);

 private:
  storage::v1::IdempotencyRecord& record_;
  uint32_t index_;
  uint64_t version_;
};

// The key in `IdempotencyRecord.deleted_counts` for deletions from `target`.
inline uint64_t GetDeletedCountKey(const v1::Target& target) {
  return target.shard_uid() + target.collection_id();
}

// `change` must be of the kind kIdempotencyRecord.
absl::StatusOr<storage::v1::IdempotencyRecord> ParseIdempotencyRecord(const Change& change);

// Returns the expiry time, in Unix seconds, of a record that is written now.
int64_t GetIdempotencyRecordExpiry();
bool IsExpired(int64_t expires_at);
inline bool IsExpired(const storage::v1::IdempotencyRecord& record) {
  return IsExpired(record.expires_at());
}

}  // namespace fieldstone::shard
