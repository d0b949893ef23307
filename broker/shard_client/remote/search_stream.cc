#include "broker/shard_client/remote/search_stream.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "broker/shard_client/remote/rpc_errors.h"
#include "broker/shard_client/remote/shard_endpoint.h"
#include "common/rpc/admission/stream_delay_estimator.h"
#include "common/rpc/batching_stream_writer.h"
#include "common/text/analyzer_version.h"

namespace fieldstone::broker {
namespace {

using rpc::Event;
using shard::v1::StreamSearchRequest;
using shard::v1::StreamSearchResponse;

constexpr char kStreamSearchPath[] = "/fieldstone.shard.v1.ShardService/StreamSearch";
constexpr std::chrono::milliseconds kReconnectBackoff{100};

// Outlives its owners until its call has finished, and then deletes itself.
class GrpcSearchStream final : public SearchStream, public rpc::EventLoop::ActiveHandle {
 public:
  GrpcSearchStream(rpc::EventLoop& loop, std::shared_ptr<ShardEndpoint> endpoint)
      : ActiveHandle(loop), endpoint_(std::move(endpoint)) {
    Connect();
  }

  void Orphan() {
    orphaned_ = true;
    if (call_) call_->context.TryCancel();
    reconnect_timer_.ScheduleNoLaterThan(Deadline::min());
  }

  absl::Status CheckReachable() override {
    if (state_ == State::kUp && call_->connection->replaced) [[unlikely]] {
      call_->context.TryCancel();
      return absl::UnavailableError("its address has changed");
    }
    if (failure_.ok()) [[likely]] {
      return absl::OkStatus();
    }
    // A ready channel shows that the shard has recovered sooner than the stream does.
    if (state_ == State::kEnding ||
        endpoint_->GetConnection()->channel->GetState(false) != GRPC_CHANNEL_READY) {
      return failure_;
    }
    if (state_ == State::kDown) Connect();
    return absl::OkStatus();
  }

  shard::v1::SearchStep& Send(Listener& listener, Deadline deadline, size_t bytes) override {
    shard::v1::SearchStep& step = *writer_.Add(bytes).add_steps();
    const Deadline now = Clock::now();
    step.set_id(delay_estimator_.RecordSent(now));
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
    step.set_timeout_ms(static_cast<uint32_t>(std::clamp<int64_t>(left.count(), 0, UINT32_MAX)));
    pending_steps_.emplace(step.id(),
                           PendingStep{.listener = &listener, .sent = now, .deadline = deadline});
    last_sent_ = now;
    unanswered_since_ = std::min(unanswered_since_, now);
    expiry_timer_.ScheduleNoLaterThan(deadline);
    return step;
  }

  void Cancel(uint64_t id) override {
    const auto found = pending_steps_.find(id);
    if (found == pending_steps_.end()) return;
    found->second.deadline = kCancelled;
    expiry_timer_.ScheduleNoLaterThan(kCancelled);
  }

  void Abandon(uint64_t id, bool stop) override {
    const auto found = pending_steps_.find(id);
    if (found == pending_steps_.end()) return;
    found->second.listener = nullptr;
    if (stop) SendCancellation(id);
  }

  Load GetLoad(Deadline now) const override {
    return {
        .latency = std::max(std::ranges::min(latencies_), now - std::min(unanswered_since_, now)),
        .wait = delay_estimator_.EstimateWait(),
        .pending_step_count = pending_steps_.size(),
        .last_sent = last_sent_};
  }

  const ShardEndpoint& endpoint() const override { return *endpoint_; }

 private:
  enum class State : uint8_t { kDown, kUp, kEnding };

  // The deadline of a step that was cancelled.
  static constexpr Deadline kCancelled = Deadline::min();

  struct PendingStep {
    // Null if the step was abandoned.
    Listener* listener;
    Deadline sent;
    Deadline deadline;
  };

  struct Call {
    std::shared_ptr<ShardEndpoint::Connection> connection;
    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientAsyncReaderWriter<StreamSearchRequest, StreamSearchResponse>>
        stream;
    grpc::Status status;
    bool finished = false;
  };

  void Connect() {
    state_ = State::kUp;
    Call& call = call_.emplace();
    call.connection = endpoint_->GetConnection();
    grpc::TemplatedGenericStub<StreamSearchRequest, StreamSearchResponse> stub(
        call.connection->channel);
    call.stream = stub.PrepareCall(&call.context, kStreamSearchPath, &loop().queue());
    call.stream->StartCall(&on_started_);
    writer_.Add(0).set_analyzer_version(GetAnalyzerVersion());
  }

  void OnStarted(bool ok) {
    if (!ok) return End();
    writer_.Attach(*call_->stream);
    call_->stream->Read(&response_, &on_read_);
  }

  void OnRead(bool ok) {
    if (!ok) return End();
    failure_ = absl::OkStatus();
    const Deadline now = Clock::now();
    uint64_t latest = 0;
    for (const auto& step_result : response_.results()) latest = std::max(latest, step_result.id());
    delay_estimator_.RecordDequeued(latest, now);
    for (shard::v1::SearchStepResult& step_result : *response_.mutable_results()) {
      if (Listener* listener = CompleteStep(step_result.id(), now)) {
        listener->OnStepResult(step_result);
      }
    }
    call_->stream->Read(&response_, &on_read_);
  }

  void End() {
    state_ = State::kEnding;
    failure_.Update(absl::UnavailableError("the connection was lost"));
    writer_.Detach();
    call_->stream->Finish(&call_->status, &on_finished_);
  }

  void OnFinished(bool /*ok*/) {
    failure_ = NoResponseError(call_->status.error_message());
    delay_estimator_.Reset();
    unanswered_since_ = kNoDeadline;
    for (const auto& [id, pending] : std::exchange(pending_steps_, {})) {
      if (pending.listener != nullptr) pending.listener->OnFailure(failure_);
    }
    call_->finished = true;
    ReleaseFinishedCall(true);
  }

  // Destroys a finished call once `writer_` no longer uses it.
  void ReleaseFinishedCall(bool /*ok*/) {
    if (!call_ || !call_->finished || writer_.busy()) return;
    call_.reset();
    state_ = State::kDown;
    reconnect_timer_.ScheduleNoLaterThan(orphaned_ ? Deadline::min()
                                                   : Clock::now() + kReconnectBackoff);
  }

  void Reconnect(bool /*ok*/) {
    if (state_ != State::kDown) return;
    if (orphaned_) {
      delete this;
    } else if (!endpoint_->retired()) {
      Connect();
    }
  }

  void ExpireSteps(bool /*ok*/) {
    const Deadline now = Clock::now();
    std::vector<std::pair<uint64_t, bool>> expired;
    for (const auto& [id, pending] : pending_steps_) {
      if (pending.deadline <= now) {
        expired.emplace_back(id, pending.deadline == kCancelled);
      } else {
        expiry_timer_.ScheduleNoLaterThan(pending.deadline);
      }
    }
    for (const auto& [id, cancelled] : expired) {
      SendCancellation(id);
      if (Listener* listener = CompleteStep(id, now)) {
        listener->OnFailure(cancelled ? absl::CancelledError("cancelled")
                                      : absl::DeadlineExceededError("did not answer in time"));
      }
    }
  }

  void SendCancellation(uint64_t id) {
    if (state_ == State::kUp) writer_.Add(sizeof(id)).add_cancelled(id);
  }

  // Removes a pending step and returns its listener, or null if it has already failed or was
  // abandoned.
  Listener* CompleteStep(uint64_t id, Deadline now) {
    const auto node = pending_steps_.extract(id);
    if (!node) return nullptr;
    latencies_[steps_ended_++ % latencies_.size()] = now - node.mapped().sent;
    unanswered_since_ = kNoDeadline;
    return node.mapped().listener;
  }

  const std::shared_ptr<ShardEndpoint> endpoint_;
  State state_ = State::kDown;
  bool orphaned_ = false;
  // The error of the last call, until the shard responds again.
  absl::Status failure_;
  std::optional<Call> call_;
  StreamSearchResponse response_;
  rpc::BatchingStreamWriter<StreamSearchRequest> writer_{
      loop(), Event::To<&GrpcSearchStream::ReleaseFinishedCall>(this)};

  overload::StreamDelayEstimator delay_estimator_;
  absl::flat_hash_map<uint64_t, PendingStep> pending_steps_;
  std::array<Clock::duration, 4> latencies_{};
  size_t steps_ended_ = 0;
  Deadline last_sent_;
  // When the first step after the last result was sent.
  Deadline unanswered_since_ = kNoDeadline;

  rpc::EventLoop::Timer expiry_timer_{loop(), Event::To<&GrpcSearchStream::ExpireSteps>(this)};
  rpc::EventLoop::Timer reconnect_timer_{loop(), Event::To<&GrpcSearchStream::Reconnect>(this)};
  Event on_started_ = Event::To<&GrpcSearchStream::OnStarted>(this);
  Event on_read_ = Event::To<&GrpcSearchStream::OnRead>(this);
  Event on_finished_ = Event::To<&GrpcSearchStream::OnFinished>(this);
};

}  // namespace

std::shared_ptr<SearchStream> SearchStream::Open(rpc::EventLoop& loop,
                                                 std::shared_ptr<ShardEndpoint> endpoint) {
  return {new GrpcSearchStream(loop, std::move(endpoint)),
          [](GrpcSearchStream* stream) { stream->Orphan(); }};
}

}  // namespace fieldstone::broker
