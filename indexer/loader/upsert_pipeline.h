#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <thread>

#include "absl/status/status.h"
#include "common/api/client.h"
#include "common/api/retry.h"
#include "common/base/mutex.h"

namespace fieldstone::indexer {

// Streams upsert batches in order on background threads, with up to kMaxInFlightBatches
// unacknowledged. If the stream fails with a retryable error, it opens another and resends the
// unacknowledged batches. They keep their order, so the last write of an id still wins. Its methods
// must be called from one thread.
class UpsertPipeline {
 public:
  // Called on one of the pipeline's threads, in the order of the batches.
  using ResponseHandler = std::function<void(const v1::UpsertDocumentsResponse&)>;

  static constexpr size_t kMaxInFlightBatches = 4;

  UpsertPipeline(Client& client, RetryPolicy retry);
  // Waits for every response.
  ~UpsertPipeline();

  // Blocks while kMaxInFlightBatches are in flight. Returns the error, if any, that has stopped the
  // pipeline permanently.
  absl::Status Add(v1::UpsertDocumentsRequest request, ResponseHandler on_response);

  // Waits until the response to every batch added so far has been handled.
  absl::Status Drain();

 private:
  struct Batch {
    v1::UpsertDocumentsRequest request;
    ResponseHandler on_response;
  };

  absl::Status Finish();
  void RunDeliveryLoop();
  absl::Status DeliverOnNewStream();
  void SendBatches(UpsertStream& stream);
  absl::Status ReceiveResponses(UpsertStream& stream);

  Client& client_;
  Backoff backoff_;

  Mutex mutex_;
  ConditionVariable changed_;
  // A deque, so that a batch keeps its address while it is being sent without the lock.
  std::deque<Batch> in_flight_ ABSL_GUARDED_BY(mutex_);
  // How many of in_flight_ have been sent on the current stream.
  size_t sent_count_ ABSL_GUARDED_BY(mutex_) = 0;
  // The batches in flight, plus the one whose handler is running.
  size_t unhandled_count_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stream_closed_ ABSL_GUARDED_BY(mutex_) = false;
  bool finishing_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);

  std::thread delivery_thread_;
};

}  // namespace fieldstone::indexer
