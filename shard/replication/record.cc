#include "shard/replication/record.h"

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "shard/index/idempotency_record.h"
#include "shard/segment/bytes.h"

namespace fieldstone::replication {
namespace {

// Each record has the lowest format that a replica must know to apply it correctly.
constexpr char kBaseFormat = 1;
constexpr char kExternalVersionFormat = 2;
constexpr size_t kNumberBytes = sizeof(uint64_t);
// The kind, then a number. A document's id follows, or an idempotency record's expiry and request
// id.
constexpr size_t kKeyPrefixBytes = 1 + kNumberBytes;

}  // namespace

std::string Record::EncodeKey(Kind kind, uint64_t number) {
  std::string key(1, static_cast<char>(kind));
  shard::Append(key, number);
  return key;
}

absl::StatusOr<std::string> Record::EncodeKey(const shard::Change& change) {
  if (change.kind == shard::Change::Kind::kExternalVersion) {
    return EncodeKey(Kind::kExternalVersion, change.collection_id).append(change.id);
  }
  if (change.kind != shard::Change::Kind::kIdempotencyRecord) {
    return EncodeKey(Kind::kDocument, change.collection_id).append(change.id);
  }
  ASSIGN_OR_RETURN(const storage::v1::IdempotencyRecord record,
                   shard::ParseIdempotencyRecord(change));
  std::string key = EncodeKey(Kind::kIdempotencyRecord, change.collection_id);
  shard::Append(key, record.expires_at());
  return key.append(change.id);
}

std::string Record::EncodeHeader() const {
  // The record of kHasDeletionsFlagId has no id in its key, and a replica may skip it.
  const bool is_external_version = key.size() > kKeyPrefixBytes && kind() == Kind::kExternalVersion;
  std::string header(1, is_external_version ? kExternalVersionFormat : kBaseFormat);
  shard::Append(header, revision);
  shard::Append(header, sequence);
  return header;
}

absl::Status Record::DecodeHeader(std::string_view header) {
  if (!header.empty() && header.front() > kExternalVersionFormat) {
    return absl::FailedPreconditionError(
        absl::StrCat("a newer Fieldstone wrote offset ", offset, ": upgrade this replica"));
  }
  if (header.size() != 1 + (2 * kNumberBytes) || key.size() < kKeyPrefixBytes ||
      (kind() == Kind::kIdempotencyRecord && key.size() < kKeyPrefixBytes + kNumberBytes)) {
    return absl::DataLossError(
        absl::StrCat("the record at offset ", offset, " is not Fieldstone's"));
  }
  revision = shard::Load<uint64_t>(&header[1]);
  sequence = shard::Load<uint64_t>(&header[1 + kNumberBytes]);
  return absl::OkStatus();
}

uint64_t Record::number() const { return shard::Load<uint64_t>(&key[1]); }

int64_t Record::expires_at() const { return shard::Load<int64_t>(&key[kKeyPrefixBytes]); }

std::optional<shard::Change> Record::ToChange() const {
  if (!belongs_to_collection() || sequence == 0) return std::nullopt;
  shard::Change change{.kind = value ? shard::Change::Kind::kPut : shard::Change::Kind::kDelete,
                       .collection_id = number(),
                       .sequence = sequence,
                       .id = key.substr(kKeyPrefixBytes),
                       .value = value.value_or("")};
  if (kind() == Kind::kExternalVersion) change.kind = shard::Change::Kind::kExternalVersion;
  if (kind() == Kind::kIdempotencyRecord) {
    change.kind = shard::Change::Kind::kIdempotencyRecord;
    change.id.remove_prefix(kNumberBytes);
  }
  return change;
}

}  // namespace fieldstone::replication
