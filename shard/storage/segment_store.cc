#include "shard/storage/segment_store.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "rocksdb/db.h"
#include "rocksdb/sst_file_writer.h"
#include "shard/storage/keys.h"
#include "shard/storage/rocksdb_status.h"

namespace fieldstone::shard {

class SegmentStore::File final : public PageFile {
 public:
  File(SegmentStore& store, uint64_t id) : store_(store), id_(id) {}
  ~File() override {
    if (discard_) store_.Discard(id_);
  }

  uint64_t id() const override { return id_; }
  void Discard() override { discard_ = true; }

  absl::StatusOr<Page> Read(uint32_t number) const override {
    const Database& database = store_.database_;
    rocksdb::ReadOptions options;
    options.fill_cache = false;  // The page cache keeps it.
    rocksdb::PinnableSlice value;
    const absl::Status status = FromRocksDb(
        database.reader().Get(options, kSegmentsFamily, keys::Numbered(id_, number), &value));
    if (status.ok()) return Page(value.ToStringView());
    return WithPrefix(status, absl::StrCat("cannot read page ", number, " of segment ", id_, " in ",
                                           database.directory().path().string()));
  }

 private:
  SegmentStore& store_;
  const uint64_t id_;
  std::atomic<bool> discard_ = false;
};

class SegmentStore::Writer final : public PageFileWriter {
 public:
  Writer(SegmentStore& store, uint64_t id, const rocksdb::Options& options)
      : store_(store),
        database_(store.database_),
        id_(id),
        path_(database_.directory().staging() / absl::StrCat(id, ".sst")),
        table_({}, options, /*column_family=*/nullptr, /*invalidate_page_cache=*/false) {}

  ~Writer() override {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }

  absl::Status Add(std::string_view page) override {
    if (page_count_ == 0) {
      RETURN_IF_ERROR(database_.write_error());
      RETURN_IF_ERROR(RecordWriteStatus(table_.Open(path_)));
    }
    return RecordWriteStatus(table_.Put(keys::Numbered(id_, page_count_++), page));
  }

  absl::StatusOr<std::unique_ptr<PageFile>> Finish() override {
    RETURN_IF_ERROR(RecordWriteStatus(table_.Finish()));
    absl::Status ingested = database_.IngestSegment(path_);
    if (ingested.ok()) return store_.Open(id_);
    store_.Discard(id_);
    return ingested;
  }

 private:
  absl::Status RecordWriteStatus(const rocksdb::Status& status) {
    return database_.RecordWriteStatus(FromRocksDb(status));
  }

  SegmentStore& store_;
  Database& database_;
  const uint64_t id_;
  const std::string path_;
  rocksdb::SstFileWriter table_;
  uint32_t page_count_ = 0;
};

SegmentStore::SegmentStore(Database& database) : database_(database) {
  for (const uint64_t id : database_.ListSegmentIds()) last_id_ = std::max(last_id_.load(), id);
}

bool SegmentStore::Has(uint64_t id) const {
  return std::ranges::count(database_.ListSegmentIds(), id) > 0;
}

std::unique_ptr<PageFileWriter> SegmentStore::Create(Compression compression) {
  rocksdb::Options options = database_.GetSegmentTableOptions();
  if (compression == Compression::kFast) options.compression = rocksdb::kLZ4Compression;
  return std::make_unique<Writer>(*this, ++last_id_, options);
}

std::unique_ptr<PageFile> SegmentStore::Open(uint64_t id) {
  return std::make_unique<File>(*this, id);
}

void SegmentStore::DiscardAllExcept(const absl::flat_hash_set<uint64_t>& ids) {
  for (const uint64_t id : database_.ListSegmentIds()) {
    if (!ids.contains(id)) Discard(id);
  }
}

void SegmentStore::Discard(uint64_t id) {
  const MutexLock lock(mutex_);
  discarded_.push_back(id);
}

absl::Status SegmentStore::RemoveDiscarded() {
  if (!database_.write_error().ok()) return absl::OkStatus();
  MutexLock lock(mutex_);
  const std::vector<uint64_t> ids = std::exchange(discarded_, {});
  lock.Unlock();
  absl::Status status;
  // An ingested table that overlaps no other is never put in level 0.
  for (const uint64_t id : ids) {
    const absl::Status removed = database_.DeleteTablesWithPrefix(id, kSegmentsFamily);
    if (!removed.ok()) Discard(id);
    status.Update(removed);
  }
  return database_.write_error().ok() ? status : absl::OkStatus();
}

}  // namespace fieldstone::shard
