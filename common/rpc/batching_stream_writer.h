#pragma once

#include <grpcpp/support/async_stream.h>

#include <cstddef>
#include <deque>
#include <utility>

#include "common/rpc/event_loop.h"

namespace fieldstone::rpc {

// The sending half of a gRPC stream whose messages are batches. Each write has a high fixed cost,
// so everything that is added while one is in flight, or while the loop has other events ready, is
// sent in the next. Use it only on its event loop.
template <typename Message>
class BatchingStreamWriter {
 public:
  // Fires `on_idle` whenever busy() turns false.
  BatchingStreamWriter(EventLoop& loop, Event on_idle) : loop_(loop), on_idle_(on_idle) {}

  // Starts writing to `writer`, which must stay alive until this is detached and not busy().
  void Attach(grpc::internal::AsyncWriterInterface<Message>& writer) {
    writer_ = &writer;
    if (open_batch_bytes_ > 0) ScheduleFlush();
  }

  // Stops writing, and drops what has not been sent.
  void Detach() {
    writer_ = nullptr;
    full_batches_.clear();
    open_batch_.Clear();
    open_batch_bytes_ = 0;
  }

  // Returns the batch for an item of about `bytes`. Add the item before returning to the loop.
  Message& Add(size_t bytes) {
    if (open_batch_bytes_ > kBatchBytes) {
      full_batches_.push_back(std::exchange(open_batch_, {}));
      open_batch_bytes_ = 0;
    }
    open_batch_bytes_ += bytes + 1;
    ScheduleFlush();
    return open_batch_;
  }

  // Whether a callback from the loop is pending. This must not be destroyed until it is false.
  bool busy() const { return busy_; }

 private:
  static constexpr size_t kBatchBytes = size_t{256} << 10;

  void ScheduleFlush() {
    if (writer_ != nullptr && !std::exchange(busy_, true)) loop_.RunWhenIdle(on_flush_);
  }

  // Write() serializes its message before it returns.
  void Flush(bool /*ok*/) {
    if (writer_ == nullptr || open_batch_bytes_ == 0) {
      BecomeIdle();
    } else if (!full_batches_.empty()) {
      writer_->Write(full_batches_.front(), &on_written_);
      full_batches_.pop_front();
    } else {
      writer_->Write(open_batch_, &on_written_);
      // Clear() keeps memory for the next batch, which suits all but a large one.
      if (std::exchange(open_batch_bytes_, 0) > kBatchBytes) open_batch_ = {};
      open_batch_.Clear();
    }
  }

  void OnWritten(bool ok) {
    if (!ok) Detach();
    if (writer_ == nullptr || open_batch_bytes_ == 0) return BecomeIdle();
    loop_.RunWhenIdle(on_flush_);
  }

  void BecomeIdle() {
    busy_ = false;
    on_idle_.Fire(true);
  }

  EventLoop& loop_;
  Event on_idle_;
  Event on_flush_ = Event::To<&BatchingStreamWriter::Flush>(this);
  Event on_written_ = Event::To<&BatchingStreamWriter::OnWritten>(this);
  grpc::internal::AsyncWriterInterface<Message>* writer_ = nullptr;
  bool busy_ = false;
  // Older than `open_batch_`, which is never empty while these are not.
  std::deque<Message> full_batches_;
  Message open_batch_;
  size_t open_batch_bytes_ = 0;
};

}  // namespace fieldstone::rpc
