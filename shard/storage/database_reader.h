#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "common/base/mutex.h"

namespace rocksdb {
class Iterator;
class PinnableSlice;
struct ReadOptions;
class Slice;
class Snapshot;
class Status;
}  // namespace rocksdb

namespace fieldstone::shard {

class DbHandle;

// The read methods of rocksdb::DB, for a database that can be reopened at any time. A snapshot or
// iterator keeps its original DbHandle alive. A `family` is a column family index, such as
// kStateFamily. Thread-safe.
class DatabaseReader {
 public:
  rocksdb::Status Get(const rocksdb::ReadOptions& options, size_t family, const rocksdb::Slice& key,
                      rocksdb::PinnableSlice* value) const;
  rocksdb::Status Get(const rocksdb::ReadOptions& options, size_t family, const rocksdb::Slice& key,
                      std::string* value) const;
  void MultiGet(const rocksdb::ReadOptions& options, size_t family, size_t count,
                const rocksdb::Slice* keys, rocksdb::PinnableSlice* values,
                rocksdb::Status* statuses, bool sorted_input = false) const;
  // The caller owns the result.
  rocksdb::Iterator* NewIterator(const rocksdb::ReadOptions& options, size_t family) const;
  const rocksdb::Snapshot* GetSnapshot() const;
  void ReleaseSnapshot(const rocksdb::Snapshot* snapshot) const;

 private:
  friend class WriteBatch;
  friend class Database;
  struct ReadContext;

  std::shared_ptr<DbHandle> handle() const;
  void SetHandle(std::shared_ptr<DbHandle> handle);

  mutable Mutex mutex_;
  std::shared_ptr<DbHandle> handle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::shard
