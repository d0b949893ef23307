#pragma once

#include <cstdint>
#include <string>

#include "rocksdb/slice.h"
#include "shard/storage/keys.h"

namespace fieldstone::shard {

// The key range [first, end) of the collection or segment `id`. The slices point into this object.
struct PrefixRange {
  explicit PrefixRange(uint64_t id) : first_key(keys::Prefix(id)), end_key(keys::Prefix(id + 1)) {}
  PrefixRange(const PrefixRange&) = delete;
  PrefixRange& operator=(const PrefixRange&) = delete;

  const std::string first_key;
  const std::string end_key;
  const rocksdb::Slice first{first_key};
  const rocksdb::Slice end{end_key};
};

}  // namespace fieldstone::shard
