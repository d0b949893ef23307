#pragma once

#include <memory>

#include "rocksdb/env.h"
#include "shard/storage/disk_monitor.h"

namespace fieldstone::shard {

// Returns an Env that registers every append to a file, and every sync, with `monitor`. Null `base`
// means RocksDB's default. Both must outlive the result.
std::unique_ptr<rocksdb::Env> MakeMonitoredEnv(rocksdb::Env* base, DiskMonitor& monitor);

}  // namespace fieldstone::shard
