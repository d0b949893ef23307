#include "shard/server/shard_server.h"

#include <span>
#include <utility>
#include <vector>

#include "common/base/status_macros.h"
#include "common/base/thread_pool.h"
#include "common/rpc/application.h"
#include "common/rpc/batching_stream_writer.h"
#include "common/rpc/service.h"
#include "common/rpc/status.h"
#include "common/shard_api/backup_source.h"
#include "common/shard_api/shard_client.h"
#include "common/shard_api/shard_methods.h"
#include "shard/server/search_session.h"
#include "shard/server/shard_handlers.h"
#include "shard/snapshot.h"

namespace fieldstone::shard {
namespace {

using absl::StatusOr;
using rpc::Call;
using rpc::Event;

// A shard identifies collections by id and trusts its requests, so every method requires the admin
// scope for all collections.
rpc::Permission RequireAdmin() { return {rpc::Scope::kAdmin}; }

template <typename Request>
void AddShardMethod(const char* name, ShardHost& host, rpc::Service& service) {
  service.AddUnary(name, RequireAdmin(), [&host](const Request& request, Call& call) {
    return HandleRequest(
        request, {.host = host, .is_cancelled = [&call] { return call.context->IsCancelled(); }});
  });
}

void AddShardMethods(ShardHost& host, rpc::Service& service) {
#define FIELDSTONE_METHOD(Name, routing) AddShardMethod<v1::Name##Request>(#Name, host, service);
  FIELDSTONE_SHARD_METHODS(FIELDSTONE_METHOD)
#undef FIELDSTONE_METHOD
  service.AddServerStream(
      "Dump", RequireAdmin(),
      [&host](const v1::DumpRequest& request, const rpc::Send<v1::DumpResponse>& send, Call&) {
        return HandleDump(request, host, send);
      });
}

void AddBackupMethods(ShardHost& host, rpc::Service& service) {
  BackupSource& source = host.shard().backup_source();
  service.AddUnary(
      "PinFiles", RequireAdmin(),
      [&](const v1::PinFilesRequest& request, Call&) -> StatusOr<v1::PinFilesResponse> {
        RETURN_IF_ERROR(host.CatchUp());
        return source.PinFiles(request);
      });
  service.AddServerStream(
      "ReadFile", RequireAdmin(),
      [&](const v1::ReadFileRequest& request, const rpc::Send<v1::ReadFileResponse>& send, Call&) {
        return source.ReadFile(request, send);
      });
  service.AddUnary(
      "UpdateLease", RequireAdmin(),
      [&](const v1::UpdateLeaseRequest& request, Call&) -> StatusOr<v1::UpdateLeaseResponse> {
        RETURN_IF_ERROR(source.UpdateLease(request));
        return v1::UpdateLeaseResponse();
      });
}

// One StreamSearch call, from before it is accepted until it finishes. Deletes itself.
class SearchCall final : public rpc::EventLoop::ActiveHandle {
 public:
  // The state that all StreamSearch calls of a server share.
  struct ServerState {
    const ShardHost& host;
    rpc::Service& service;
    int method;
    ThreadPool workers{"search worker", GetSearchWorkerCount()};
    std::vector<rpc::ServerLoop> loops;
  };

  // Waits for the next call on one event loop, chosen round-robin by `loop_index`. If all loops
  // waited, gRPC would give one of them every call on a connection, and so every stream of a
  // broker.
  static void Accept(ServerState& server, size_t loop_index) {
    const rpc::ServerLoop& server_loop = server.loops[loop_index % server.loops.size()];
    server_loop.loop.Post([&server, &server_loop, loop_index] {
      auto* call = new SearchCall(server, server_loop.loop, loop_index);
      server.service.RequestAsyncBidiStreaming(server.method, &call->context_, &call->stream_,
                                               &server_loop.queue, &server_loop.queue,
                                               &call->on_accepted_);
    });
  }

  void OnDrain() override {
    if (state_ != State::kServing) return;
    state_ = State::kDraining;
    AdvanceShutdown(true);
  }

 private:
  enum class State : uint8_t { kWaiting, kServing, kDraining, kFinishing, kFinished };

  SearchCall(ServerState& server, rpc::EventLoop& loop, size_t loop_index)
      : ActiveHandle(loop),
        server_(server),
        loop_index_(loop_index),
        writer_(loop, Event::To<&SearchCall::AdvanceShutdown>(this)),
        session_(
            server.host, loop, server.workers,
            [this](size_t bytes) -> v1::SearchStepResult& {
              return *writer_.Add(bytes).add_results();
            },
            Event::To<&SearchCall::AdvanceShutdown>(this)) {}

  const rpc::InterceptorChain& interceptor_chain() const {
    return server_.service.interceptor_chain();
  }

  Call NewCall(const v1::StreamSearchRequest* request) {
    return {.method = &server_.service.method(server_.method),
            .context = &context_,
            .request = request};
  }

  void OnAccepted(bool ok) {
    if (!ok) {
      delete this;
      return;
    }
    state_ = State::kServing;
    reading_ = true;
    stream_.Read(&request_, &on_read_);
    absl::Status admission = interceptor_chain().Admit(stream_call_);
    if (loop().draining()) return OnDrain();
    Accept(server_, loop_index_ + 1);
    if (!admission.ok()) {
      final_status_ = std::move(admission);
      return OnDrain();
    }
    writer_.Attach(stream_);
    writer_.Add(0);
  }

  void OnRead(bool ok) {
    if (ok && state_ == State::kServing) {
      absl::Status admission = interceptor_chain().RunCall(NewCall(&request_), [this](Call&) {
        session_.HandleBatch(request_);
        return absl::OkStatus();
      });
      if (admission.ok()) return stream_.Read(&request_, &on_read_);
      final_status_ = std::move(admission);
    }
    reading_ = false;
    if (!ok) session_.CancelAll();
    if (state_ == State::kServing) state_ = State::kDraining;
    AdvanceShutdown(true);
  }

  void OnFinished(bool /*ok*/) {
    state_ = State::kFinished;
    AdvanceShutdown(true);
  }

  // Finishes a draining call once its steps and writes are done, and deletes a finished call once
  // its read has returned.
  void AdvanceShutdown(bool /*ok*/) {
    if (state_ == State::kDraining && !session_.busy() && !writer_.busy()) {
      state_ = State::kFinishing;
      interceptor_chain().Finish(stream_call_, final_status_);
      stream_.Finish(rpc::ToGrpc(final_status_), &on_finished_);
    } else if (state_ == State::kFinished && !reading_) {
      delete this;
    }
  }

  ServerState& server_;
  const size_t loop_index_;
  State state_ = State::kWaiting;
  bool reading_ = false;
  grpc::ServerContext context_;
  Call stream_call_ = NewCall(nullptr);
  absl::Status final_status_ = absl::UnavailableError("the shard is shutting down");
  grpc::ServerAsyncReaderWriter<v1::StreamSearchResponse, v1::StreamSearchRequest> stream_{
      &context_};
  v1::StreamSearchRequest request_;
  rpc::BatchingStreamWriter<v1::StreamSearchResponse> writer_;
  SearchSession session_;
  Event on_accepted_ = Event::To<&SearchCall::OnAccepted>(this);
  Event on_read_ = Event::To<&SearchCall::OnRead>(this);
  Event on_finished_ = Event::To<&SearchCall::OnFinished>(this);
};

class ShardApplication final : public rpc::Application {
 public:
  explicit ShardApplication(ShardHost& host) : host_(host) {
    AddShardMethods(host, service_);
    AddBackupMethods(host, backup_service_);
  }

  std::vector<NamedService> GetServices() override {
    return {{.name = service_.name(), .service = &service_},
            {.name = backup_service_.name(), .service = &backup_service_}};
  }

  // Unlimited, because brokers enforce the limit and a forwarded request can be larger than the
  // original, as when a Struct has become JSON.
  int GetMaxRequestBytes() const override { return -1; }

  void Accept(std::span<const rpc::ServerLoop> loops) override {
    server_.loops = std::vector(loops.begin(), loops.end());
    SearchCall::Accept(server_, 0);
  }

  bool IsReady() const override { return host_.IsReady(); }
  void Interrupt() override { host_.Interrupt(); }

 private:
  ShardHost& host_;
  rpc::Service service_{"fieldstone.shard.v1.ShardService"};
  rpc::Service backup_service_{"fieldstone.shard.v1.ShardBackupService"};
  SearchCall::ServerState server_{
      .host = host_,
      .service = service_,
      .method = service_.AddAsyncMethod<v1::StreamSearchRequest, v1::StreamSearchResponse>(
          "StreamSearch", RequireAdmin())};
};

}  // namespace

absl::StatusOr<std::unique_ptr<rpc::Server>> StartShardServer(ShardHost& host,
                                                              const rpc::ServerOptions& options) {
  return rpc::StartServer(std::make_unique<ShardApplication>(host), options);
}

}  // namespace fieldstone::shard
