#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "shard/index/change.h"

namespace fieldstone::replication {

// A record of a Kafka topic. docs/storage.md describes the format. `key` and `value` do not own
// their bytes.
struct Record {
  // The first byte of the key.
  enum class Kind : char {
    kDocument = 'd',
    kIdempotencyRecord = 'r',
    kExternalVersion = 'v',
    // Begins each transaction that has changes or a catalog. Its number identifies the writer's
    // term, so compaction retains the last one of every term.
    kTransactionMarker = 't',
    // The first record of this kind holds the log's id.
    kIdentity = 'i',
    // A writer begins its term.
    kTakeover = 'w',
    // Has no content. Its offset shows where the log ends.
    kProbe = 'p',
    kSweep = 's',
    kCatalog = 'c',
  };

  static std::string EncodeKey(Kind kind, uint64_t number = 0);
  // The key of an idempotency record includes its expiry, so that its tombstone does not remove a
  // later use of the same request id.
  static absl::StatusOr<std::string> EncodeKey(const shard::Change& change);

  // The Kafka header that holds `revision` and `sequence`, since a tombstone has no value for them.
  static constexpr char kHeaderName[] = "fieldstone";
  std::string EncodeHeader() const;
  // FAILED_PRECONDITION for a newer format, and DATA_LOSS for a record that is not Fieldstone's.
  absl::Status DecodeHeader(std::string_view header);

  Kind kind() const { return static_cast<Kind>(key.front()); }
  bool belongs_to_collection() const {
    return kind() == Kind::kDocument || kind() == Kind::kIdempotencyRecord ||
           kind() == Kind::kExternalVersion;
  }
  // The id of the collection, the log or the writer.
  uint64_t number() const;
  // The expiry of an idempotency record, in seconds since 1970.
  int64_t expires_at() const;
  // Nullopt if the record does not change a collection.
  std::optional<shard::Change> ToChange() const;

  std::string_view key;
  // Nullopt for a tombstone.
  std::optional<std::string_view> value = "";
  // The catalog revision under which the record was written.
  uint64_t revision = 0;
  // As in shard::Change; zero for any other record.
  uint64_t sequence = 0;
  // Set by a reader.
  int64_t offset = 0;
  int64_t timestamp_ms = 0;
};

}  // namespace fieldstone::replication
