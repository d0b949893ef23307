#include "broker/http/call.h"

#include <grpc/grpc.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <utility>

#include "common/base/status_macros.h"
#include "common/rpc/status.h"

namespace fieldstone::http {
namespace {

using SystemClock = std::chrono::system_clock;

constexpr std::chrono::milliseconds kCancellationPollInterval(100);

// The completion queue and context of a unary or streaming call.
class CallState {
 public:
  explicit CallState(const Call::Options& options) : is_cancelled_(options.is_cancelled) {
    if (options.timeout) {
      context.set_deadline(std::chrono::time_point_cast<SystemClock::duration>(SystemClock::now() +
                                                                               *options.timeout));
    }
    for (const auto& [name, value] : options.metadata) context.AddMetadata(name, value);
  }

  ~CallState() {
    queue.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue.Next(&tag, &ok);) {
    }
  }

  // Returns the tag of the next operation to end, and whether it succeeded.
  std::pair<void*, bool> WaitForEvent() {
    std::pair<void*, bool> event;
    while (queue.AsyncNext(&event.first, &event.second,
                           SystemClock::now() + kCancellationPollInterval) !=
           grpc::CompletionQueue::GOT_EVENT) {
      if (!cancelled_ && is_cancelled_()) {
        cancelled_ = true;
        context.TryCancel();
      }
    }
    return event;
  }

  absl::Status ConvertStatus(const grpc::Status& status) const {
    if (!cancelled_ || status.ok()) return rpc::FromGrpc(status);
    return absl::UnavailableError("the server is stopping, or the client disconnected");
  }

  grpc::CompletionQueue queue{CreateQueue()};
  grpc::ClientContext context;

 private:
  // The channel has no sockets, and a polling queue would take over the server's polling.
  static grpc_completion_queue* CreateQueue() {
    const grpc_completion_queue_attributes attributes{.version = GRPC_CQ_CURRENT_VERSION,
                                                      .cq_completion_type = GRPC_CQ_NEXT,
                                                      .cq_polling_type = GRPC_CQ_NON_POLLING};
    return grpc_completion_queue_create(grpc_completion_queue_factory_lookup(&attributes),
                                        &attributes, nullptr);
  }

  const std::function<bool()> is_cancelled_;
  bool cancelled_ = false;
};

grpc::ByteBuffer ToBuffer(const std::string& message) {
  const grpc::Slice bytes(message);
  return {&bytes, 1};
}

absl::StatusOr<std::string> FromBuffer(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  RETURN_IF_ERROR(rpc::FromGrpc(buffer.Dump(&slices)));
  std::string message;
  message.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices) message.append(slice.begin(), slice.end());
  return message;
}

// A write and a read are under way together, so neither side's flow control can stall the other.
class GenericCall final : public Call {
 public:
  GenericCall(const std::shared_ptr<grpc::Channel>& channel, Options options)
      : state_(options), requests_(std::move(options.requests)) {
    // The headers then leave with the first request, and StartCall() has no event.
    state_.context.set_initial_metadata_corked(true);
    stream_ = grpc::GenericStub(channel).PrepareCall(&state_.context, options.rpc, &state_.queue);
    stream_->StartCall(nullptr);
    WriteNext();
  }

  ~GenericCall() override {
    if (!final_status_) {
      state_.context.TryCancel();
      Finish();
    }
    while (is_writing_) is_writing_ = state_.WaitForEvent().first != &written_count_;
  }

  absl::StatusOr<std::optional<std::string>> Next() override {
    if (!final_status_) {
      grpc::ByteBuffer buffer;
      stream_->Read(&buffer, &buffer);
      if (WaitForTag(&buffer)) return FromBuffer(buffer);
      Finish();
    }
    RETURN_IF_ERROR(*final_status_);
    return std::nullopt;
  }

 private:
  void WriteNext() {
    if (written_count_ == requests_.size()) return;
    const grpc::ByteBuffer request = ToBuffer(std::exchange(requests_[written_count_++], {}));
    grpc::WriteOptions write_options;
    if (written_count_ == requests_.size()) write_options.set_last_message();
    is_writing_ = true;
    stream_->Write(request, write_options, &written_count_);
  }

  void Finish() {
    written_count_ = requests_.size();
    grpc::Status status;
    stream_->Finish(&status, &status);
    WaitForTag(&status);
    final_status_ = state_.ConvertStatus(status);
  }

  // Returns whether the operation with `expected_tag` as its tag succeeded.
  bool WaitForTag(const void* expected_tag) {
    while (true) {
      const auto [tag, ok] = state_.WaitForEvent();
      if (tag == expected_tag) return ok;
      is_writing_ = false;
      if (ok) WriteNext();
    }
  }

  CallState state_;
  std::vector<std::string> requests_;
  size_t written_count_ = 0;
  bool is_writing_ = false;
  std::optional<absl::Status> final_status_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
};

}  // namespace

absl::StatusOr<std::string> Call::RunUnary(const std::shared_ptr<grpc::Channel>& channel,
                                           Options options) {
  CallState state(options);
  grpc::ByteBuffer response;
  grpc::Status status;
  const auto call = grpc::GenericStub(channel).PrepareUnaryCall(
      &state.context, options.rpc, ToBuffer(std::exchange(options.requests.front(), {})),
      &state.queue);
  call->StartCall();
  call->Finish(&response, &status, &status);
  state.WaitForEvent();
  RETURN_IF_ERROR(state.ConvertStatus(status));
  return FromBuffer(response);
}

std::unique_ptr<Call> Call::Start(const std::shared_ptr<grpc::Channel>& channel, Options options) {
  return std::make_unique<GenericCall>(channel, std::move(options));
}

}  // namespace fieldstone::http
