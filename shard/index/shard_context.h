#pragma once

#include <algorithm>
#include <cstddef>

#include "shard/resources.h"
#include "shard/shard_options.h"
#include "shard/storage/database.h"
#include "shard/storage/database_maintenance.h"
#include "shard/storage/segment_store.h"

namespace fieldstone::shard {

// The components that all collections of a shard share. Must outlive the collections.
struct ShardContext {
  // The bytes of JSON that trigger a refresh: the configured size, capped by the memory budget.
  size_t segment_source_bytes() const {
    return std::min(options.segment_source_bytes, resources.segment_source_bytes());
  }

  Database& database;
  DatabaseMaintenance& maintenance;
  SegmentStore& segment_store;
  Resources& resources;
  ShardOptions options;
};

}  // namespace fieldstone::shard
