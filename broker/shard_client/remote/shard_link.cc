#include "broker/shard_client/remote/shard_link.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include <array>
#include <chrono>
#include <future>
#include <utility>

#include "broker/shard_client/remote/rpc_errors.h"
#include "broker/shard_client/remote/search_stream.h"
#include "common/rpc/event_loop.h"
#include "common/rpc/status.h"
#include "common/telemetry/trace.h"
#include "fieldstone/shard/v1/shard_backup.pb.h"

namespace fieldstone::broker {
namespace {

using google::protobuf::MessageLite;
using grpc::internal::RpcMethod;

const char* GetMethodPath(ShardMethod method) {
#define FIELDSTONE_METHOD(Name, routing) "/fieldstone.shard.v1.ShardService/" #Name,
  static constexpr std::array kPaths = {FIELDSTONE_SHARD_METHODS(FIELDSTONE_METHOD)};
#undef FIELDSTONE_METHOD
  return kPaths[static_cast<size_t>(method)];
}

void PropagateTraceContext(grpc::ClientContext& context) {
  const auto& [parent, state] = telemetry::thread_trace;
  if (!parent.empty()) context.AddMetadata(telemetry::kTraceparentHeader, std::string(parent));
  if (!state.empty()) context.AddMetadata(telemetry::kTracestateHeader, std::string(state));
}

absl::Status MakeBlockingCall(grpc::Channel& channel, grpc::ClientContext& context,
                              const char* path, const MessageLite& request, MessageLite& response) {
  return TranslateRpcStatus(grpc::internal::BlockingUnaryCall(
      &channel, RpcMethod(path, RpcMethod::NORMAL_RPC), &context, request, &response));
}

// The completion of a call that runs on an event loop while another thread waits.
struct LoopCallCompletion {
  void OnFinished(bool /*ok*/) {
    stream.reset();
    // The waiting thread may destroy this object as soon as the promise is set.
    std::promise<void>(std::move(finished)).set_value();
  }

  // Keeps the loop running until `on_finished` fires.
  std::shared_ptr<SearchStream> stream;
  std::promise<void> finished;
  rpc::Event on_finished = rpc::Event::To<&LoopCallCompletion::OnFinished>(this);
};

}  // namespace

ShardLink::ShardLink(const std::string& address) { SetAddress(address); }

void ShardLink::SetAddress(const std::string& address) {
  // Declared before the lock, so that the previous endpoint is destroyed without it.
  auto endpoint = address.empty() ? nullptr : std::make_shared<ShardEndpoint>(address);
  const MutexLock lock(mutex_);
  if (endpoint_ != nullptr) endpoint_->Retire();
  endpoint_.swap(endpoint);
  current_endpoint_.store(endpoint_.get(), std::memory_order_relaxed);
  streams_.clear();
}

std::shared_ptr<ShardEndpoint> ShardLink::endpoint() const {
  const MutexLock lock(mutex_);
  return endpoint_;
}

absl::Status ShardLink::Invoke(const ShardCall& call, const CallOptions& options) {
  // Serializing a larger request would block the event loop for too long.
  constexpr size_t kMaxEventLoopRequestBytes = 256 << 10;
  if (call.method() == ShardMethod::kWrite &&
      call.request().ByteSizeLong() <= kMaxEventLoopRequestBytes) {
    return InvokeOnEventLoop(call, options);
  }
  return CallUnary(GetMethodPath(call.method()), call.request(), call.response(), options);
}

absl::Status ShardLink::CallUnary(const char* path, const google::protobuf::Message& request,
                                  google::protobuf::Message& response, const CallOptions& options) {
  return RunCall(options, [&](const auto& channel, grpc::ClientContext& context) {
    return MakeBlockingCall(*channel, context, path, request, response);
  });
}

// A thread that blocks inside gRPC takes over the process's only poller, and the events of every
// search then pass through that thread. Writes are frequent enough for that to slow searches down,
// so a loop that searches this shard waits for their responses instead.
absl::Status ShardLink::InvokeOnEventLoop(const ShardCall& call, const CallOptions& options) {
  const char* const path = GetMethodPath(call.method());
  return RunCall(options, [&](const auto& channel, grpc::ClientContext& context) {
    LoopCallCompletion completion;
    rpc::EventLoop* const loop = FindStreamingLoop(completion.stream);
    if (loop == nullptr) {
      return MakeBlockingCall(*channel, context, path, call.request(), call.response());
    }
    const std::future<void> finished = completion.finished.get_future();
    grpc::TemplatedGenericStub<MessageLite, MessageLite> stub(channel);
    grpc::Status status;
    loop->Post([&] {
      const auto reader = stub.PrepareUnaryCall(&context, path, call.request(), &loop->queue());
      reader->StartCall();
      reader->Finish(&call.response(), &status, &completion.on_finished);
    });
    finished.wait();
    return TranslateRpcStatus(status);
  });
}

template <typename Response>
absl::Status ShardLink::ReadStream(const char* path, const google::protobuf::Message& request,
                                   const std::function<absl::Status(Response&)>& visit,
                                   const CallOptions& options) {
  return RunCall(options, [&](const auto& channel, grpc::ClientContext& context) {
    const std::unique_ptr<grpc::ClientReader<Response>> reader(
        grpc::internal::ClientReaderFactory<Response>::Create(
            channel.get(), RpcMethod(path, RpcMethod::SERVER_STREAMING), &context, request));
    return rpc::ReadStream(*reader, context, visit, TranslateRpcStatus);
  });
}

template absl::Status ShardLink::ReadStream(
    const char*, const google::protobuf::Message&,
    const std::function<absl::Status(shard::v1::DumpResponse&)>&, const CallOptions&);
template absl::Status ShardLink::ReadStream(
    const char*, const google::protobuf::Message&,
    const std::function<absl::Status(shard::v1::ReadFileResponse&)>&, const CallOptions&);

absl::Status ShardLink::RunCall(const CallOptions& options, CallFunction call) {
  const std::shared_ptr<ShardEndpoint> call_endpoint = endpoint();
  if (call_endpoint == nullptr) return NoAddressError();
  const std::shared_ptr<ShardEndpoint::Connection> connection = call_endpoint->GetConnection();
  grpc::ClientContext context;
  PropagateTraceContext(context);
  if (options.deadline != kNoDeadline) {
    context.set_deadline(std::chrono::system_clock::now() + (options.deadline - Clock::now()));
  }
  MutexLock lock(mutex_);
  if (interrupted_) return absl::UnavailableError("the broker is shutting down");
  calls_.emplace(&context, &options);
  lock.Unlock();
  absl::Status status = call(connection->channel, context);
  lock.Lock();
  const bool was_cancelled = calls_.erase(&context) == 0;
  return was_cancelled && absl::IsUnavailable(status) ? NoResponseError("timed out") : status;
}

std::shared_ptr<SearchStream> ShardLink::GetSearchStream(rpc::EventLoop& loop) {
  const MutexLock lock(mutex_);
  if (endpoint_ == nullptr) return nullptr;
  std::shared_ptr<SearchStream> stream = streams_[&loop].lock();
  if (stream == nullptr) streams_[&loop] = stream = SearchStream::Open(loop, endpoint_);
  return stream;
}

rpc::EventLoop* ShardLink::FindStreamingLoop(std::shared_ptr<SearchStream>& stream) {
  const MutexLock lock(mutex_);
  for (const auto& [loop, weak_stream] : streams_) {
    stream = weak_stream.lock();
    if (stream != nullptr) return loop;
  }
  return nullptr;
}

void ShardLink::PollCancellations() {
  const MutexLock lock(mutex_);
  absl::erase_if(calls_, [](const auto& call) {
    const auto& [context, options] = call;
    if (!options->should_cancel || !options->should_cancel()) return false;
    context->TryCancel();
    return true;
  });
}

void ShardLink::Interrupt() {
  const MutexLock lock(mutex_);
  interrupted_ = true;
  for (const auto& [context, options] : calls_) context->TryCancel();
}

}  // namespace fieldstone::broker
