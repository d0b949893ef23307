#pragma once

#include <deque>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "broker/catalog/cluster.h"
#include "common/api/client.h"
#include "common/base/mutex.h"
#include "common/base/thread_pool.h"

namespace fieldstone::broker {

// The in-process UpsertStream. Its own thread writes each batch while the caller prepares the next.
// Thread-safe.
class UpsertPipeline final : public UpsertStream {
 public:
  explicit UpsertPipeline(Cluster& cluster) : cluster_(cluster) {}
  ~UpsertPipeline() override;

  bool Send(const v1::UpsertDocumentsRequest& batch) override;
  absl::StatusOr<v1::UpsertDocumentsResponse> Receive() override;

 private:
  // One batch being written, and one queued.
  static constexpr int kMaxPendingBatches = 2;

  void WriteBatch(v1::UpsertDocumentsRequest&& batch);

  Cluster& cluster_;
  Mutex mutex_;
  ConditionVariable changed_;
  int pending_batch_count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::deque<v1::UpsertDocumentsResponse> responses_ ABSL_GUARDED_BY(mutex_);
  absl::Status error_ ABSL_GUARDED_BY(mutex_);

  ThreadPool writer_{"upsert stream", 1};
};

}  // namespace fieldstone::broker
