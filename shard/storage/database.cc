#include "shard/storage/database.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "google/protobuf/message_lite.h"
#include "rocksdb/convenience.h"
#include "rocksdb/db.h"
#include "rocksdb/write_buffer_manager.h"
#include "shard/storage/db_handle.h"
#include "shard/storage/keys.h"
#include "shard/storage/pinned_files.h"
#include "shard/storage/prefix_range.h"
#include "shard/storage/rocksdb_status.h"
#include "shard/storage/write_batch.h"

namespace fieldstone::shard {
namespace {

constexpr size_t kBulkBatchBytes = 128 << 10;

absl::Status MakeCorruptRecordError(const std::string& key) {
  return absl::DataLossError(absl::StrCat("the record ", absl::CHexEscape(key), " is damaged"));
}

// Keeps the memtables near their budget. RocksDB's own write stall would also wait for the
// memtables of shards that are not flushing, possibly forever.
void WaitForFlushes(const DbHandle& handle, const rocksdb::WriteBufferManager& buffers) {
  while (buffers.memory_usage() > buffers.buffer_size() && handle.failure().ok() &&
         handle.GetAggregatedProperty(rocksdb::DB::Properties::kNumImmutableMemTable) > 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

absl::Status Database::ReplaceHistory(const v1::WriteHistory& history) {
  WriteBatch batch(*this);
  batch.Put(kStateFamily, keys::WriteHistory(), history.SerializeAsString());
  RETURN_IF_ERROR(Commit(batch));
  // No mark covers this record, so it must not depend on the log.
  RETURN_IF_ERROR(Flush());
  write_tracker_.SetHistory(history);
  return absl::OkStatus();
}

absl::Status Database::AnnotateWriteError(const absl::Status& cause) const {
  if (cause.ok()) return cause;
  return WithMessage(cause, absl::StrCat("cannot write to ", directory_->path().string(), ": ",
                                         cause.message(), "; writes resume once that is fixed"));
}

absl::Status Database::write_error() const {
  const MutexLock lock(fault_mutex_);
  return AnnotateWriteError(fault_.ok() ? reader_.handle()->failure() : fault_);
}

absl::Status Database::RecordWriteStatus(const absl::Status& status) {
  if (status.ok()) return status;
  const MutexLock lock(fault_mutex_);
  fault_.Update(status);
  return AnnotateWriteError(fault_);
}

void Database::SetFault(absl::Status fault) {
  const MutexLock lock(fault_mutex_);
  fault_ = std::move(fault);
}

absl::Status Database::RunIfWritable(absl::FunctionRef<rocksdb::Status(DbHandle&)> operation) {
  const ReaderMutexLock lock(write_mutex_);
  RETURN_IF_ERROR(write_error());
  const std::shared_ptr<DbHandle> handle = reader_.handle();
  const rocksdb::Status status = operation(*handle);
  if (!status.ok()) RETURN_IF_ERROR(AnnotateWriteError(handle->failure()));
  return FromRocksDb(status);
}

absl::Status Database::Write(WriteBatch& batch) {
  RETURN_IF_ERROR(FromRocksDb(batch.failure_));
  RETURN_IF_ERROR(RunIfWritable([&](DbHandle& handle) {
    WaitForFlushes(handle, *resources_.write_buffers());
    return batch.is_counted_ ? write_tracker_.Write(handle, batch.changes_)
                             : handle.db().Write({}, &batch.changes_);
  }));
  write_activity_.last_write_time = Clock::now();
  if (const size_t bytes = batch.changes_.GetDataSize(); bytes >= kBulkBatchBytes) {
    write_activity_.last_bulk_write_time = Clock::now();
    write_activity_.unflushed_bulk_bytes += bytes;
  }
  return absl::OkStatus();
}

absl::Status Database::Sync() {
  // Read first, so that `required_sequence` covers this position.
  const uint64_t position = write_tracker_.position();
  const uint64_t required_sequence = reader_.handle()->db().GetLatestSequenceNumber();
  const MutexLock lock(sync_mutex_);
  if (synced_sequence_ < required_sequence) {
    const uint64_t covered_sequence = reader_.handle()->db().GetLatestSequenceNumber();
    // If the database has been reopened, all writes to the earlier handle are already durable.
    RETURN_IF_ERROR(AnnotateWriteError(reader_.handle()->SyncWal()));
    synced_sequence_ = covered_sequence;
  }
  // Until the first writable handle, `synced_sequence_` includes records that were only replayed.
  if (has_been_writable_) write_tracker_.AdvanceDurablePosition(position);
  return absl::OkStatus();
}

absl::Status Database::SyncInterruptibly() {
  if (write_tracker_.durable_position() >= write_tracker_.position() &&
      synced_sequence_ >= reader_.handle()->db().GetLatestSequenceNumber()) {
    return absl::OkStatus();
  }
  return wal_syncer_.RunCoalesced([this] { return Sync(); });
}

absl::Status Database::Commit(WriteBatch& batch) {
  RETURN_IF_ERROR(Write(batch));
  return Sync();
}

absl::StatusOr<std::optional<std::string>> Database::ReadState(const std::string& key) const {
  std::string value;
  const rocksdb::Status status = reader_.Get({}, kStateFamily, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  RETURN_IF_ERROR(FromRocksDb(status));
  return value;
}

absl::StatusOr<std::optional<uint64_t>> Database::ReadNumber(const std::string& key) const {
  ASSIGN_OR_RETURN(const std::optional<std::string> value, ReadState(key));
  if (!value) return std::nullopt;
  if (value->size() != sizeof(uint64_t)) return MakeCorruptRecordError(key);
  return keys::DecodeSuffix(*value);
}

absl::Status Database::ReadMessage(const std::string& key,
                                   google::protobuf::MessageLite& message) const {
  ASSIGN_OR_RETURN(const std::optional<std::string> value, ReadState(key));
  return !value || message.ParseFromString(*value) ? absl::OkStatus() : MakeCorruptRecordError(key);
}

absl::Status Database::Flush() {
  return RunIfWritable(
      [](DbHandle& handle) { return handle.db().Flush({}, handle.wal_families()); });
}

void Database::EraseCollection(uint64_t collection, WriteBatch& batch) {
  const PrefixRange range(collection);
  for (const size_t family : {kStateFamily, kIdsFamily, kDocumentsFamily}) {
    batch.DeleteRange(family, range.first, range.end);
  }
}

absl::Status Database::DeleteTablesWithPrefix(uint64_t id, size_t family) {
  const PrefixRange range(id);
  return RunIfWritable([&](DbHandle& handle) {
    return rocksdb::DeleteFilesInRange(&handle.db(), handle.family(family), &range.first,
                                       &range.end, /*include_end=*/false);
  });
}

rocksdb::Options Database::GetSegmentTableOptions() const {
  const std::shared_ptr<DbHandle> handle = reader_.handle();
  rocksdb::Options options({}, handle->db().GetOptions(handle->family(kSegmentsFamily)));
  options.env = &env_;
  options.allow_fallocate = false;
  return options;
}

absl::Status Database::IngestSegment(const std::string& path) {
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  options.write_global_seqno = false;
  options.snapshot_consistency = false;
  // Otherwise a backup's write-ahead log could refer to a segment that its SST files lack.
  const ReaderMutexLock pin_lock(pin_mutex_);
  return RunIfWritable([&](DbHandle& handle) {
    return handle.db().IngestExternalFile(handle.family(kSegmentsFamily), {path}, options);
  });
}

std::vector<uint64_t> Database::ListSegmentIds() const {
  const std::shared_ptr<DbHandle> handle = reader_.handle();
  rocksdb::ColumnFamilyMetaData family;
  handle->db().GetColumnFamilyMetaData(handle->family(kSegmentsFamily), &family);
  std::vector<uint64_t> ids;
  for (const rocksdb::LevelMetaData& level : family.levels) {
    for (const rocksdb::SstFileMetaData& file : level.files) {
      ids.push_back(keys::DecodePrefix(file.smallestkey));
    }
  }
  return ids;
}

absl::StatusOr<std::unique_ptr<PinnedFiles>> Database::PinFiles() {
  const MutexLock lock(pin_mutex_);
  return PinnedFiles::Pin(*reader_.handle(), env_, directory_->database());
}

}  // namespace fieldstone::shard
