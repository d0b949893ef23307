#include "broker/server/search_call.h"

#include <grpcpp/support/async_unary_call.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "broker/search/search_coordinator.h"
#include "common/rpc/admission/admission_queue.h"
#include "common/rpc/status.h"
#include "common/rpc/telemetry_interceptor.h"
#include "common/telemetry/call_metrics.h"
#include "common/telemetry/trace.h"

namespace fieldstone::broker {
namespace {

using rpc::Event;

// How many idle SearchCall objects a loop keeps for reuse after a burst.
constexpr int kMaxIdleCalls = 128;

// State shared by the calls of one event loop.
struct LoopContext {
  Broker& broker;
  rpc::Service& service;
  int method;
  rpc::EventLoop& loop;
  grpc::ServerCompletionQueue& queue;
  // The number of SearchCall objects that are waiting for a request.
  int idle_call_count = 0;
  overload::AdmissionQueue admission_queue{loop};
  telemetry::CallMetrics meter{"Search"};
};

// Serves Search requests one at a time, reusing its buffers. It deletes itself.
class SearchCall final : public rpc::EventLoop::ActiveHandle {
 public:
  static void Spawn(std::shared_ptr<LoopContext> loop_context) {
    (new SearchCall(std::move(loop_context)))->RequestNextCall();
  }

 private:
  // Per-request state, which gRPC cannot reuse.
  struct RequestState {
    grpc::ServerContext context;
    grpc::ServerAsyncResponseWriter<v1::SearchResponse> responder{&context};
    rpc::Call call{.context = &context};
    telemetry::Trace trace;
    Deadline arrival_time;
    Deadline deadline;
  };

  explicit SearchCall(std::shared_ptr<LoopContext> loop_context)
      : ActiveHandle(loop_context->loop),
        loop_context_(std::move(loop_context)),
        search_(loop_context_->broker.cluster(), loop(), &loop_context_->broker.workers(),
                [this](const absl::Status& status) { Reply(status); }) {}

  void RequestNextCall() {
    ++loop_context_->idle_call_count;
    RequestState& state = state_.emplace();
    state.context.AsyncNotifyWhenDone(&on_closed_);
    loop_context_->service.RequestAsyncUnary(loop_context_->method, &state.context, &request_,
                                             &state.responder, &loop_context_->queue,
                                             &loop_context_->queue, &on_request_);
  }

  void OnRequest(bool ok) {
    --loop_context_->idle_call_count;
    if (!ok) {
      delete this;  // The server has shut down, and `on_closed_` will not fire.
      return;
    }
    if (loop_context_->idle_call_count == 0) Spawn(loop_context_);
    pending_event_count_ = 2;
    rpc::Call& call = state_->call;
    call.method = &loop_context_->service.method(loop_context_->method);
    call.request = &request_;
    state_->arrival_time = Clock::now();
    state_->trace = rpc::GetTraceContext(call);
    if (const absl::Status rejection = loop_context_->service.interceptor_chain().Admit(call);
        !rejection.ok()) {
      return Reply(rejection);
    }
    state_->deadline = state_->arrival_time + GetSearchTimeout(state_->context);
    const absl::Status rejection =
        loop_context_->admission_queue.Admit(on_admitted_, state_->arrival_time, state_->deadline);
    if (!rejection.ok()) Reply(rejection);
  }

  void Start(bool /*ok*/) {
    const Clock::duration remaining = state_->deadline - Clock::now();
    if (remaining <= Clock::duration::zero()) {
      return Reply(absl::DeadlineExceededError("the deadline passed before the search began"));
    }
    if (pending_event_count_ < 2) return Reply(absl::CancelledError("the client disconnected"));
    searching_ = true;
    const telemetry::TraceScope scope(state_->trace);
    search_.Start(request_, remaining, response_);
  }

  void Reply(const absl::Status& status) {
    searching_ = false;
    const telemetry::TraceScope scope(state_->trace);
    if (status.ok()) state_->call.response = &response_;
    loop_context_->service.interceptor_chain().Finish(state_->call, status);
    loop_context_->meter.Record(status, Clock::now() - state_->arrival_time);
    const absl::Status redacted =
        loop_context_->service.interceptor_chain().Redact(state_->call, status);
    if (status.ok()) {
      state_->responder.Finish(response_, grpc::Status::OK, &on_replied_);
    } else {
      state_->responder.FinishWithError(rpc::ToGrpc(redacted), &on_replied_);
      request_ = {};  // It may have been refused for its size.
    }
  }

  // Before the reply, this means that the client cancelled the call or its deadline has passed.
  void OnClosed(bool ok) {
    if (searching_) search_.Cancel();
    OnEvent(ok);
  }

  void OnEvent(bool /*ok*/) {
    if (--pending_event_count_ > 0) return;
    if (loop_context_->idle_call_count >= kMaxIdleCalls) {
      delete this;
      return;
    }
    response_.Clear();
    RequestNextCall();
  }

  const std::shared_ptr<LoopContext> loop_context_;
  SearchCoordinator search_;
  std::optional<RequestState> state_;
  v1::SearchRequest request_;
  v1::SearchResponse response_;
  bool searching_ = false;
  // How many of `on_replied_` and `on_closed_`, which fire in either order, are outstanding.
  int pending_event_count_ = 0;
  Event on_request_ = Event::To<&SearchCall::OnRequest>(this);
  Event on_admitted_ = Event::To<&SearchCall::Start>(this);
  Event on_replied_ = Event::To<&SearchCall::OnEvent>(this);
  Event on_closed_ = Event::To<&SearchCall::OnClosed>(this);
};

}  // namespace

Clock::duration GetSearchTimeout(const grpc::ServerContext& context) {
  const std::chrono::system_clock::time_point deadline = context.deadline();
  if (deadline == std::chrono::system_clock::time_point::max()) return kDefaultTimeout;
  const auto remaining =
      std::min<Clock::duration>(deadline - std::chrono::system_clock::now(), kMaxSearchTimeout);
  return remaining - std::min<Clock::duration>(remaining / 10, std::chrono::milliseconds(100));
}

void AcceptSearches(Broker& broker, rpc::Service& service, int method,
                    const rpc::ServerLoop& loop) {
  loop.loop.Post([&broker, &service, method, loop] {
    SearchCall::Spawn(
        std::make_shared<LoopContext>(broker, service, method, loop.loop, loop.queue));
  });
}

}  // namespace fieldstone::broker
