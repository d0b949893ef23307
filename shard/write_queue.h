#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/mutex.h"
#include "common/base/rate_meter.h"

namespace fieldstone::shard {

class PageCache;

// Bounds the bytes of the writes in progress in a process. Writes block while segment builders or
// RocksDB are behind, which applies backpressure to clients. Thread-safe.
class WriteQueue {
 public:
  // The writes' bytes are reserved from `memory`, which must outlive the queue.
  WriteQueue(size_t limit_bytes, PageCache& memory) : limit_bytes_(limit_bytes), memory_(memory) {}

  // Runs `write`, whose request has `bytes` bytes, on the calling thread and returns its result.
  // Fails immediately with WRITE_QUEUE_FULL if the queue is full.
  absl::Status Run(size_t bytes, absl::FunctionRef<absl::Status()> write);

  double BytesPerSecond() { return written_.GetRatePerSecond(); }

 private:
  const size_t limit_bytes_;
  PageCache& memory_;
  RateMeter written_;
  Mutex mutex_;
  size_t queued_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace fieldstone::shard
