#include "shard/storage/database_reader.h"

#include <utility>

#include "rocksdb/db.h"
#include "shard/storage/db_handle.h"

namespace fieldstone::shard {
namespace {

struct DbSnapshot final : rocksdb::Snapshot {
  explicit DbSnapshot(std::shared_ptr<DbHandle> source_handle)
      : handle(std::move(source_handle)), inner(handle->db().GetSnapshot()) {}
  ~DbSnapshot() override { handle->db().ReleaseSnapshot(inner); }

  rocksdb::SequenceNumber GetSequenceNumber() const override { return inner->GetSequenceNumber(); }
  int64_t GetUnixTime() const override { return inner->GetUnixTime(); }
  uint64_t GetTimestamp() const override { return inner->GetTimestamp(); }

  const std::shared_ptr<DbHandle> handle;
  const rocksdb::Snapshot* const inner;
};

}  // namespace

// A read's options and column family, translated for the handle that serves it.
struct DatabaseReader::ReadContext {
  ReadContext(const DatabaseReader& reader, rocksdb::ReadOptions caller_options,
              size_t family_index)
      : options(std::move(caller_options)) {
    if (const auto* snapshot = static_cast<const DbSnapshot*>(options.snapshot)) {
      handle = snapshot->handle;
      options.snapshot = snapshot->inner;
    } else {
      handle = reader.handle();
    }
    family = handle->family(family_index);
  }

  rocksdb::ReadOptions options;
  std::shared_ptr<DbHandle> handle;
  rocksdb::ColumnFamilyHandle* family;
};

std::shared_ptr<DbHandle> DatabaseReader::handle() const {
  const MutexLock lock(mutex_);
  return handle_;
}

void DatabaseReader::SetHandle(std::shared_ptr<DbHandle> handle) {
  const MutexLock lock(mutex_);
  handle_.swap(handle);
}

rocksdb::Status DatabaseReader::Get(const rocksdb::ReadOptions& options, size_t family,
                                    const rocksdb::Slice& key,
                                    rocksdb::PinnableSlice* value) const {
  const ReadContext context(*this, options, family);
  return context.handle->db().Get(context.options, context.family, key, value);
}

rocksdb::Status DatabaseReader::Get(const rocksdb::ReadOptions& options, size_t family,
                                    const rocksdb::Slice& key, std::string* value) const {
  const ReadContext context(*this, options, family);
  return context.handle->db().Get(context.options, context.family, key, value);
}

void DatabaseReader::MultiGet(const rocksdb::ReadOptions& options, size_t family, size_t count,
                              const rocksdb::Slice* keys, rocksdb::PinnableSlice* values,
                              rocksdb::Status* statuses, bool sorted_input) const {
  const ReadContext context(*this, options, family);
  context.handle->db().MultiGet(context.options, context.family, count, keys, values, statuses,
                                sorted_input);
}

rocksdb::Iterator* DatabaseReader::NewIterator(const rocksdb::ReadOptions& options,
                                               size_t family) const {
  const ReadContext context(*this, options, family);
  rocksdb::Iterator* iterator = context.handle->db().NewIterator(context.options, context.family);
  using Owner = std::shared_ptr<DbHandle>;
  iterator->RegisterCleanup(
      [](void* owner, void* /*unused*/) { delete static_cast<Owner*>(owner); },
      new Owner(context.handle), nullptr);
  return iterator;
}

const rocksdb::Snapshot* DatabaseReader::GetSnapshot() const { return new DbSnapshot(handle()); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): as in rocksdb::DB.
void DatabaseReader::ReleaseSnapshot(const rocksdb::Snapshot* snapshot) const {
  delete static_cast<const DbSnapshot*>(snapshot);
}

}  // namespace fieldstone::shard
