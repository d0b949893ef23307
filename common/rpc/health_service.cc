#include "common/rpc/health_service.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/rpc/status.h"

namespace fieldstone::rpc {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

// Readiness is a function, with no notification of changes.
constexpr std::chrono::milliseconds kReadinessPollInterval{500};
// Health checks need no key, so this bounds the memory that any caller can take.
constexpr int kMaxWatchCount = 16'384;

}  // namespace

// One Watch stream, from waiting for a caller to its end. Owns itself.
class HealthService::WatchCall final : public EventLoop::ActiveHandle {
 public:
  WatchCall(HealthService& service, const ServerLoop& server_loop)
      : ActiveHandle(server_loop.loop), service_(service), server_loop_(server_loop) {
    context_.AsyncNotifyWhenDone(&on_done_);
    service_.RequestWatch(&context_, &request_, &stream_, &server_loop.queue, &server_loop.queue,
                          &on_accepted_);
  }

  void OnDrain() override {
    if (accepted_) poll_timer_.ScheduleNoLaterThan(Deadline::min());
  }

 private:
  void OnAccepted(bool ok) {
    // gRPC never fires `on_done_` for a call that did not start.
    if (!ok) {
      delete this;
      return;
    }
    accepted_ = true;
    if (!loop().draining()) service_.AcceptWatches(server_loop_);
    if (++service_.watch_count_ > kMaxWatchCount) {
      return Finish(MakeErrorWithReason(
          ErrorReason::kOverloaded,
          absl::StrCat("the server already has ", kMaxWatchCount, " health watches; use Check")));
    }
    Advance(true);
  }

  void OnSent(bool ok) {
    sending_ = false;
    finished_ = finished_ || !ok;
    Advance(true);
  }

  void OnDone(bool /*ok*/) {
    done_ = true;
    Advance(true);
  }

  void Advance(bool /*ok*/) {
    if (!accepted_ || sending_) return;
    if (done_) {
      --service_.watch_count_;
      delete this;
      return;
    }
    if (finished_) return;
    const HealthCheckResponse::ServingStatus status = service_.GetStatus(request_.service());
    if (status != response_.status()) {
      response_.set_status(status);
      sending_ = true;
      stream_.Write(response_, &on_sent_);
    } else if (loop().draining()) {
      Finish(absl::UnavailableError("the server is shutting down"));
    } else {
      // Aligned, so that all watches share one wake-up of the loop.
      const Deadline now = Clock::now();
      poll_timer_.ScheduleNoLaterThan(now + kReadinessPollInterval -
                                      now.time_since_epoch() % kReadinessPollInterval);
    }
  }

  void Finish(const absl::Status& status) {
    finished_ = sending_ = true;
    stream_.Finish(ToGrpc(status), &on_sent_);
  }

  HealthService& service_;
  const ServerLoop server_loop_;
  grpc::ServerContext context_;
  HealthCheckRequest request_;
  // The last response sent. Its initial status, UNKNOWN, is never reported.
  HealthCheckResponse response_;
  grpc::ServerAsyncWriter<HealthCheckResponse> stream_{&context_};
  bool accepted_ = false;
  bool sending_ = false;
  // Whether nothing more may be sent.
  bool finished_ = false;
  // Whether gRPC has reported the end of the call.
  bool done_ = false;
  Event on_accepted_ = Event::To<&WatchCall::OnAccepted>(this);
  Event on_sent_ = Event::To<&WatchCall::OnSent>(this);
  Event on_done_ = Event::To<&WatchCall::OnDone>(this);
  EventLoop::Timer poll_timer_{loop(), Event::To<&WatchCall::Advance>(this)};
};

HealthService::HealthService(std::vector<std::string> services, std::function<bool()> is_ready)
    : services_(std::move(services)), is_ready_(std::move(is_ready)) {}

void HealthService::AcceptWatches(const ServerLoop& loop) {
  loop.loop.Post([this, loop] {
    if (!loop.loop.draining()) new WatchCall(*this, loop);
  });
}

grpc::Status HealthService::Check(grpc::ServerContext* /*context*/,
                                  const HealthCheckRequest* request,
                                  HealthCheckResponse* response) {
  response->set_status(GetStatus(request->service()));
  if (response->status() != HealthCheckResponse::SERVICE_UNKNOWN) return grpc::Status::OK;
  return ToGrpc(absl::NotFoundError("no such service; an empty name asks about the server"));
}

HealthCheckResponse::ServingStatus HealthService::GetStatus(const std::string& service) const {
  if (!service.empty() && std::ranges::find(services_, service) == services_.end()) {
    return HealthCheckResponse::SERVICE_UNKNOWN;
  }
  return IsServing() ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING;
}

}  // namespace fieldstone::rpc
