#pragma once

#include <compare>
#include <cstdint>

namespace fieldstone::shard {

// Identifies a record of the write-ahead log by its file and its index in that file.
struct WalRecordId {
  auto operator<=>(const WalRecordId&) const = default;

  uint64_t log_number = 0;
  uint64_t index = 0;
};

}  // namespace fieldstone::shard
