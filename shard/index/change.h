#pragma once

#include <cstdint>
#include <string_view>

namespace fieldstone::shard {

// One resolved change to a collection, as stored in the replication log. It has no patch and no
// precondition, so the last change to a key determines the key's state. Does not own its strings.
struct Change {
  enum class Kind : uint8_t { kPut, kDelete, kIdempotencyRecord, kExternalVersion };

  Kind kind = Kind::kPut;
  uint64_t collection_id = 0;
  // Increases within a collection. For a put, it is the document's version.
  uint64_t sequence = 0;
  // The document id, or the request id of an idempotency record.
  std::string_view id;
  // The document's JSON, a serialized IdempotencyRecord, or the result of EncodeExternalVersion().
  std::string_view value;
};

}  // namespace fieldstone::shard
