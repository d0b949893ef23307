#pragma once

#include <cstddef>
#include <memory>

#include "rocksdb/status.h"
#include "rocksdb/write_batch.h"
#include "shard/storage/database.h"
#include "shard/storage/db_handle.h"

namespace fieldstone::shard {

// The mutations for one Database::Write(), which also reports any failure to add one. A `family` is
// a column family index, such as kStateFamily. The batch stays valid if the database is reopened.
// Not thread-safe.
class WriteBatch {
 public:
  explicit WriteBatch(const Database& database, size_t reserved_bytes = 0)
      : handle_(database.reader().handle()), changes_(reserved_bytes) {}

  void Put(size_t family, rocksdb::Slice key, rocksdb::Slice value) {
    RecordStatus(changes_.Put(handle_->family(family), key, value));
  }
  void Put(size_t family, rocksdb::Slice key, rocksdb::SliceParts value) {
    RecordStatus(changes_.Put(handle_->family(family), rocksdb::SliceParts(&key, 1), value));
  }
  void Delete(size_t family, rocksdb::Slice key) {
    RecordStatus(changes_.Delete(handle_->family(family), key));
  }
  void DeleteRange(size_t family, rocksdb::Slice first, rocksdb::Slice end) {
    RecordStatus(changes_.DeleteRange(handle_->family(family), first, end));
  }

  // Assigns the batch a write position, so that its loss is detected. Derived data needs none. See
  // WriteTracker.
  void CountAsWrite() { is_counted_ = true; }

  bool empty() const { return changes_.Count() == 0 && failure_.ok(); }

 private:
  friend class Database;

  void RecordStatus(const rocksdb::Status& status) {
    if (!status.ok()) failure_ = status;
  }

  // Keeps the column family handles alive, which RocksDB requires although it records only their
  // ids.
  const std::shared_ptr<const DbHandle> handle_;
  rocksdb::WriteBatch changes_;
  rocksdb::Status failure_;
  bool is_counted_ = false;
};

}  // namespace fieldstone::shard
