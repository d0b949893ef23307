#include "indexer/loader/upsert_pipeline.h"

#include <memory>
#include <utility>

#include "common/base/status_macros.h"

namespace fieldstone::indexer {

UpsertPipeline::UpsertPipeline(Client& client, RetryPolicy retry)
    : client_(client),
      backoff_(std::move(retry)),
      delivery_thread_([this] { RunDeliveryLoop(); }) {}

UpsertPipeline::~UpsertPipeline() { Finish().IgnoreError(); }

absl::Status UpsertPipeline::Add(v1::UpsertDocumentsRequest request, ResponseHandler on_response) {
  const MutexLock lock(mutex_);
  changed_.Wait(mutex_, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return in_flight_.size() < kMaxInFlightBatches || !failure_.ok();
  });
  RETURN_IF_ERROR(failure_);
  in_flight_.push_back({std::move(request), std::move(on_response)});
  ++unhandled_count_;
  changed_.NotifyAll();
  return absl::OkStatus();
}

absl::Status UpsertPipeline::Drain() {
  const MutexLock lock(mutex_);
  changed_.Wait(mutex_, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return unhandled_count_ == 0 || !failure_.ok();
  });
  return failure_;
}

absl::Status UpsertPipeline::Finish() {
  {
    const MutexLock lock(mutex_);
    finishing_ = true;
  }
  changed_.NotifyAll();
  if (delivery_thread_.joinable()) delivery_thread_.join();
  const MutexLock lock(mutex_);
  return failure_;
}

void UpsertPipeline::RunDeliveryLoop() {
  absl::Status status = DeliverOnNewStream();
  while (backoff_.ShouldRetry(status)) status = DeliverOnNewStream();
  const MutexLock lock(mutex_);
  failure_ = std::move(status);
  changed_.NotifyAll();
}

// Sending has its own thread because a server stops reading while its responses are not being read.
absl::Status UpsertPipeline::DeliverOnNewStream() {
  const std::unique_ptr<UpsertStream> stream = client_.StreamUpsertDocuments();
  {
    const MutexLock lock(mutex_);
    sent_count_ = 0;
    stream_closed_ = false;
  }
  const std::jthread sender([&] { SendBatches(*stream); });
  absl::Status status = ReceiveResponses(*stream);
  const MutexLock lock(mutex_);
  stream_closed_ = true;
  changed_.NotifyAll();
  return status;
}

void UpsertPipeline::SendBatches(UpsertStream& stream) {
  for (bool is_open = true; is_open;) {
    MutexLock lock(mutex_);
    changed_.Wait(mutex_, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return sent_count_ < in_flight_.size() || stream_closed_;
    });
    if (stream_closed_) return;
    const Batch& batch = in_flight_[sent_count_];
    lock.Unlock();
    is_open = stream.Send(batch.request);
    lock.Lock();
    ++sent_count_;  // Also after a failure, so that the receiver fetches the stream's status.
    changed_.NotifyAll();
  }
}

absl::Status UpsertPipeline::ReceiveResponses(UpsertStream& stream) {
  while (true) {
    MutexLock lock(mutex_);
    changed_.Wait(mutex_, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return sent_count_ > 0 || (finishing_ && in_flight_.empty());
    });
    if (sent_count_ == 0) return absl::OkStatus();
    lock.Unlock();
    ASSIGN_OR_RETURN(const v1::UpsertDocumentsResponse response, stream.Receive());
    backoff_.Reset();

    lock.Lock();
    const Batch batch = std::move(in_flight_.front());
    in_flight_.pop_front();
    --sent_count_;
    lock.Unlock();
    changed_.NotifyAll();
    batch.on_response(response);
    lock.Lock();
    --unhandled_count_;
    changed_.NotifyAll();
  }
}

}  // namespace fieldstone::indexer
