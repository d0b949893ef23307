#include "shard/write_queue.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/telemetry/metrics.h"
#include "shard/segment/page_cache.h"

namespace fieldstone::shard {
namespace {

const telemetry::QueueMetrics kWriteQueueMetrics("writes");

}  // namespace

absl::Status WriteQueue::Run(size_t bytes, absl::FunctionRef<absl::Status()> write) {
  // A blocked write also occupies a thread, so each is charged a minimum size.
  constexpr size_t kMinChargedBytes = 64 << 10;
  const size_t charged_bytes = std::max(bytes, kMinChargedBytes);
  MutexLock lock(mutex_);
  if (queued_bytes_ >= limit_bytes_) {
    kWriteQueueMetrics.rejections.Add();
    return MakeErrorWithReason(
        ErrorReason::kWriteQueueFull,
        absl::StrCat(limit_bytes_ >> 20,
                     " MiB of writes are already waiting; try again with backoff"));
  }
  queued_bytes_ += charged_bytes;
  lock.Unlock();

  // Reserves memory for the request and for RocksDB's copy of it.
  const PageCache::Reservation reservation(memory_, 2 * bytes);
  kWriteQueueMetrics.length.Add(1);
  absl::Status status = write();
  kWriteQueueMetrics.length.Add(-1);
  written_.Add(bytes);
  lock.Lock();
  queued_bytes_ -= charged_bytes;
  return status;
}

}  // namespace fieldstone::shard
