#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "rocksdb/status.h"
#include "shard/segment/bytes.h"
#include "shard/storage/keys.h"
#include "shard/storage/rocksdb_status.h"

// The values of the `ids` and `documents` families.
namespace fieldstone::shard {

// Decodes the result of a lookup in the `ids` family. Returns 0 if the id was not found.
inline absl::StatusOr<uint64_t> DecodeSequence(const rocksdb::Status& status,
                                               std::string_view value) {
  if (status.IsNotFound()) return 0;
  RETURN_IF_ERROR(FromRocksDb(status));
  if (value.size() != sizeof(uint64_t)) {
    return absl::DataLossError(absl::StrCat("an id's record is damaged: it has ", value.size(),
                                            " bytes, expected ", sizeof(uint64_t)));
  }
  return keys::DecodeSuffix(value);
}

// A document's value is the length of its id, the id, and the JSON.
struct StoredDocument {
  using IdLength = uint16_t;

  static absl::StatusOr<StoredDocument> Decode(std::string_view value) {
    constexpr size_t kHeaderBytes = sizeof(IdLength);
    if (value.size() < kHeaderBytes || value.size() - kHeaderBytes < Load<IdLength>(value.data())) {
      return absl::DataLossError("a stored document is damaged");
    }
    const size_t id_bytes = Load<IdLength>(value.data());
    return StoredDocument{value.substr(kHeaderBytes, id_bytes),
                          value.substr(kHeaderBytes + id_bytes)};
  }

  std::string_view id;
  std::string_view json;
};

}  // namespace fieldstone::shard
