#include "common/rpc/application.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/load_limits.h"
#include "common/base/mutex.h"
#include "common/base/status_macros.h"
#include "common/base/thread_pool.h"
#include "common/rpc/health_service.h"
#include "common/rpc/listen_address.h"
#include "common/rpc/reflection.h"
#include "common/rpc/runtime.h"
#include "common/rpc/service.h"
#include "common/rpc/tls.h"

namespace fieldstone::rpc {
namespace {

std::vector<std::string> GetServiceNames(Application& application) {
  std::vector<std::string> names;
  for (Application::NamedService& named : application.GetServices()) {
    names.push_back(std::move(named.name));
  }
  return names;
}

void ConfigureConnections(grpc::ServerBuilder& builder) {
  // Otherwise a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Accept clients' keepalive pings, and send pings to detect dead clients.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
}

// Bounds the resources that gRPC uses before a call reaches the interceptors.
void LimitResources(grpc::ServerBuilder& builder) {
  // A client queues further calls locally.
  constexpr int kCallsPerConnection = 1024;
  // For requests that have not been parsed yet. gRPC slows senders down as it fills.
  constexpr size_t kBufferBytes = size_t{1} << 30;
  // Threads for health checks and for rejecting calls.
  constexpr int kSpareThreads = 256;
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kCallsPerConnection);
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(
      quota.Resize(kBufferBytes).SetMaxThreads(load_limits.max_calls + kSpareThreads));
}

class GrpcServer final : public Server {
 public:
  GrpcServer(std::unique_ptr<Application> application, const ServerOptions& options)
      : tls_(options.tls),
        interceptor_chain_(options.interceptors),
        application_(std::move(application)),
        health_(GetServiceNames(*application_), [this] { return application_->IsReady(); }),
        shutdown_grace_(options.shutdown_grace) {}
  ~GrpcServer() override { Shutdown(); }

  absl::Status Start(const ServerOptions& options) {
    ASSIGN_OR_RETURN(const ListenAddress address,
                     ListenAddress::Resolve(options.listen, options.MayListenRemotely()));
    RETURN_IF_ERROR(address.CheckBindable());
    host_ = address.host();

    RETURN_IF_ERROR(InstallInterceptors(options));
    PrepareRuntime();
    grpc::ServerBuilder builder;
    ConfigureConnections(builder);
    LimitResources(builder);
    // Without GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS, calls in progress keep the old connection.
    if (const auto age = options.max_connection_age.count(); age > 0) {
      builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, static_cast<int>(age));
    }
    builder.SetMaxReceiveMessageSize(application_->GetMaxRequestBytes());
    builder.AddListeningPort(
        options.listen, tls_ ? tls_->MakeServerCredentials() : grpc::InsecureServerCredentials(),
        &port_);
    builder.RegisterService(&health_);
    for (const auto& reflection : reflections_) builder.RegisterService(reflection.get());
    for (const auto& named : application_->GetServices()) builder.RegisterService(named.service);

    const int loops =
        options.event_loops > 0 ? options.event_loops : application_->GetEventLoopCount();
    std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues(loops);
    for (auto& queue : queues) queue = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();

    std::vector<ServerLoop> server_loops;
    server_loops.reserve(loops);
    for (auto& owned : queues) {
      grpc::ServerCompletionQueue& queue = *owned;
      loops_.push_back(std::make_unique<EventLoop>(std::move(owned)));
      server_loops.push_back({.loop = *loops_.back(), .queue = queue});
    }
    if (!server_) {
      return absl::FailedPreconditionError(
          absl::StrCat("cannot listen on ", options.listen, ": choose another port with --listen"));
    }
    application_->Accept(server_loops);
    health_.AcceptWatches(server_loops.front());
    if (options.start_health_server) {
      ASSIGN_OR_RETURN(health_server_,
                       options.start_health_server([this] { return health_.IsServing(); }));
    }
    return absl::OkStatus();
  }

  int port() const override { return port_; }
  std::string address() const override { return absl::StrCat(host_, ":", port_); }

  std::shared_ptr<grpc::Channel> InProcessChannel() override {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    return server_->InProcessChannel(arguments);
  }

  std::map<std::string, DirectCall> GetDirectCalls() override { return direct_calls_; }

  void Shutdown() override {
    const MutexLock lock(shutdown_mutex_);
    if (!server_) return;
    health_.StopServing();
    for (const auto& loop : loops_) loop->Drain();
    // Past its deadline gRPC cancels the calls, but still waits for their handlers.
    const auto deadline = std::chrono::system_clock::now() + shutdown_grace_;
    std::future<void> stopped =
        std::async(std::launch::async, [&] { server_->Shutdown(deadline); });
    if (stopped.wait_until(deadline) == std::future_status::timeout) application_->Interrupt();
    stopped.get();
    loops_.clear();
    server_.reset();
    health_server_.reset();
  }

 private:
  absl::Status InstallInterceptors(const ServerOptions& options) {
    std::vector<const Method*> methods;
    for (const auto& named : application_->GetServices()) {
      if (auto* const service = dynamic_cast<Service*>(named.service)) {
        service->SetInterceptorChain(interceptor_chain_, methods);
        direct_calls_.insert(service->direct_calls().begin(), service->direct_calls().end());
      } else if (!options.interceptors.empty()) {
        return absl::InternalError(named.name +
                                   " would bypass the interceptors: make it an rpc::Service");
      }
    }
    for (const auto& reflection : reflections_)
      reflection->SetInterceptorChain(interceptor_chain_, methods);
    interceptor_chain_.Prepare(methods);
    return absl::OkStatus();
  }

  const std::shared_ptr<const TlsContext> tls_;
  const InterceptorChain interceptor_chain_;
  std::unique_ptr<Application> application_;
  HealthService health_;
  const std::vector<std::unique_ptr<Service>> reflections_ =
      MakeReflectionServices(GetServiceNames(*application_));
  std::map<std::string, DirectCall> direct_calls_;
  std::unique_ptr<Server> health_server_;
  std::chrono::milliseconds shutdown_grace_;
  std::string host_;
  int port_ = 0;
  // Serializes Shutdown(). Other uses of the members below must not overlap it.
  Mutex shutdown_mutex_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::unique_ptr<EventLoop>> loops_;
};

}  // namespace

bool ServerOptions::MayListenRemotely() const {
  return allow_remote_access || (tls && (keys || tls->is_mutual()));
}

int Application::GetEventLoopCount() const { return std::max(1, GetAvailableCores() / 2); }

absl::StatusOr<std::unique_ptr<Server>> StartServer(std::unique_ptr<Application> application,
                                                    const ServerOptions& options) {
  auto server = std::make_unique<GrpcServer>(std::move(application), options);
  RETURN_IF_ERROR(server->Start(options));
  return server;
}

}  // namespace fieldstone::rpc
