#include "broker/documents/upsert_pipeline.h"

#include <utility>

#include "broker/documents/document_service.h"

namespace fieldstone::broker {

UpsertPipeline::~UpsertPipeline() {
  const MutexLock lock(mutex_);
  error_.Update(absl::CancelledError("the stream was abandoned"));
}

bool UpsertPipeline::Send(const v1::UpsertDocumentsRequest& batch) {
  {
    const MutexLock lock(mutex_);
    changed_.Wait(mutex_, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return pending_batch_count_ < kMaxPendingBatches || !error_.ok();
    });
    if (!error_.ok()) return false;
    ++pending_batch_count_;
  }
  writer_.Submit([this, copy = batch]() mutable { WriteBatch(std::move(copy)); });
  return true;
}

absl::StatusOr<v1::UpsertDocumentsResponse> UpsertPipeline::Receive() {
  const MutexLock lock(mutex_);
  changed_.Wait(mutex_, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !responses_.empty() || !error_.ok();
  });
  if (responses_.empty()) return error_;
  v1::UpsertDocumentsResponse response = std::move(responses_.front());
  responses_.pop_front();
  return response;
}

void UpsertPipeline::WriteBatch(v1::UpsertDocumentsRequest&& batch) {
  MutexLock lock(mutex_);
  if (!error_.ok()) return;
  lock.Unlock();
  absl::StatusOr<v1::UpsertDocumentsResponse> response =
      UpsertDocuments(cluster_, std::move(batch));
  lock.Lock();
  --pending_batch_count_;
  error_.Update(response.status());
  if (response.ok()) responses_.push_back(*std::move(response));
  changed_.NotifyAll();
}

}  // namespace fieldstone::broker
