#pragma once

#include <google/protobuf/map.h>

#include <algorithm>
#include <cstdint>

namespace fieldstone {

// The type of `IdempotencyRecord.deleted_counts` in storage.proto.
using DeletedCounts = google::protobuf::Map<uint64_t, uint64_t>;

// Each count only rises, so merging takes the maximum and is idempotent.
inline void MergeDeletedCounts(const DeletedCounts& source, DeletedCounts& destination) {
  for (const auto& [key, count] : source) destination[key] = std::max(destination[key], count);
}

}  // namespace fieldstone
