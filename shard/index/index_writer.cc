#include "shard/index/index_writer.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "shard/index/inverter.h"

namespace fieldstone::shard {

absl::Status IndexWriter::Recover(uint64_t first_sequence, uint64_t version_floor) {
  {
    const MutexLock lock(mutex_);
    ASSIGN_OR_RETURN(next_sequence_, documents_.ReadNextSequence());
    if (first_sequence < next_sequence_) {
      pending_ = std::make_unique<PendingRefresh>(PendingRefresh{first_sequence});
    }
    next_sequence_ = std::max(next_sequence_, version_floor + 1);
  }
  return Refresh();
}

WriteMode IndexWriter::SetMode(WriteMode mode) {
  const MutexLock lock(mutex_);
  return std::exchange(mode_, mode);
}

absl::Status IndexWriter::Write(absl::FunctionRef<absl::Status(WriteSink&)> fill) {
  return WriteInAnyMode([fill](DocumentBatch& batch, WriteMode mode) {
    if (mode == WriteMode::kFrozen) {
      return MakeErrorWithReason(ErrorReason::kWritesFrozen,
                                 "writes are frozen while the collection is being replaced");
    }
    RETURN_IF_ERROR(fill(batch));
    if (mode == WriteMode::kLogged) batch.LogAllChanges();
    return absl::OkStatus();
  });
}

absl::Status IndexWriter::WriteInAnyMode(
    absl::FunctionRef<absl::Status(DocumentBatch&, WriteMode)> fill) {
  RETURN_IF_ERROR(refresher_.WaitForCapacity());
  return context_.database.disk_monitor().RunLocked(
      mutex_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return WriteLocked(fill); });
}

absl::Status IndexWriter::WriteLocked(
    absl::FunctionRef<absl::Status(DocumentBatch&, WriteMode)> fill) {
  DocumentBatch batch(documents_, next_sequence_);
  RETURN_IF_ERROR(fill(batch, mode_));
  RETURN_IF_ERROR(batch.Write());
  const uint64_t first_sequence = std::exchange(next_sequence_, batch.next_sequence());
  const std::vector<uint64_t> removed = batch.GetRemovedSequences();
  if (batch.json_bytes() == 0 && removed.empty()) return absl::OkStatus();

  if (pending_ == nullptr) {
    pending_ = std::make_unique<PendingRefresh>(PendingRefresh{first_sequence});
    first_pending_write_time_ = Clock::now();
  }
  // A document that is both added and removed within one refresh never enters a segment.
  pending_->deleted_sequences.insert(pending_->deleted_sequences.end(), removed.begin(),
                                     std::ranges::lower_bound(removed, pending_->first_sequence));
  const size_t change_count = std::max(batch.put_count(), removed.size());
  pending_->source_bytes += batch.json_bytes() + change_count * kBytesPerDocument;
  if (IsRefreshDueLocked()) StartRefreshLocked();
  return absl::OkStatus();
}

bool IndexWriter::IsRefreshDueLocked() const {
  return pending_ != nullptr &&
         (pending_->source_bytes >= context_.segment_source_bytes() ||
          Clock::now() - first_pending_write_time_ >= context_.options.refresh_interval);
}

void IndexWriter::StartRefreshLocked() {
  pending_->documents = documents_.TakeSnapshot();
  refresher_.Submit(std::move(pending_));
}

absl::Status IndexWriter::Refresh() {
  const auto start_refresh = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (pending_ != nullptr) StartRefreshLocked();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(context_.database.disk_monitor().RunLocked(mutex_, start_refresh));
  return refresher_.WaitUntilPublished();
}

void IndexWriter::MaybeStartRefresh() {
  // A write that holds the lock makes the same check.
  if (!mutex_.try_lock()) return;
  const MutexLock lock(mutex_, std::adopt_lock);
  if (IsRefreshDueLocked()) StartRefreshLocked();
}

void IndexWriter::RenewSnapshot() {
  const MutexLock lock(mutex_);
  if (pending_ == nullptr && refresher_.IsIdle())
    segments_.RenewSnapshot(documents_.TakeSnapshot());
}

}  // namespace fieldstone::shard
