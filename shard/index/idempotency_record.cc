#include "shard/index/idempotency_record.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "absl/strings/str_cat.h"

namespace fieldstone::shard {
namespace {

constexpr std::chrono::hours kIdempotencyRecordTtl{24};

int64_t ToUnixSeconds(std::chrono::system_clock::time_point time) {
  return std::chrono::system_clock::to_time_t(time);
}

}  // namespace

void ReadResults(const storage::v1::IdempotencyRecord& record, ResultsByIndex& results) {
  const int count =
      std::min({record.index_deltas_size(), record.version_deltas_size(), record.existed_size()});
  uint32_t index = 0;
  uint64_t version = 0;
  for (int i = 0; i < count; ++i) {
    fieldstone::v1::WriteResult& result = results[index += record.index_deltas(i)];
    result.set_version(version += record.version_deltas(i));
    result.set_existed(record.existed(i));
    if (const auto error = record.errors().find(index); error != record.errors().end()) {
      *result.mutable_error() = error->second;
    }
  }
}

IdempotencyRecordWriter::IdempotencyRecordWriter(storage::v1::IdempotencyRecord& record)
    : record_(record),
      index_(std::accumulate(record.index_deltas().begin(), record.index_deltas().end(), 0)),
      version_(std::accumulate(record.version_deltas().begin(), record.version_deltas().end(),
                               int64_t{0})) {}

void IdempotencyRecordWriter::Add(uint32_t index, const fieldstone::v1::WriteResult& result) {
  record_.add_index_deltas(static_cast<int32_t>(index - index_));
  record_.add_version_deltas(static_cast<int64_t>(result.version() - version_));
  record_.add_existed(result.existed());
  if (result.has_error()) (*record_.mutable_errors())[index] = result.error();
  index_ = index;
  version_ = result.version();
}

absl::StatusOr<storage::v1::IdempotencyRecord> ParseIdempotencyRecord(const Change& change) {
  storage::v1::IdempotencyRecord record;
  if (record.ParseFromArray(change.value.data(), static_cast<int>(change.value.size())))
    return record;
  return absl::DataLossError(
      absl::StrCat("cannot parse the idempotency record with sequence number ", change.sequence,
                   " in the replication log"));
}

int64_t GetIdempotencyRecordExpiry() {
  return ToUnixSeconds(std::chrono::system_clock::now() + kIdempotencyRecordTtl);
}

bool IsExpired(int64_t expires_at) {
  return expires_at < ToUnixSeconds(std::chrono::system_clock::now());
}

}  // namespace fieldstone::shard
