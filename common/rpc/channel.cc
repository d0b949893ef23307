#include "common/rpc/channel.h"

#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>
#include <grpcpp/support/client_interceptor.h>

#include <utility>
#include <vector>

#include "common/rpc/runtime.h"
#include "common/rpc/tls.h"

namespace fieldstone::rpc {
namespace {

namespace hooks = grpc::experimental;

NodeCredentials node_credentials;

// Adds the `authorization` header to every call. gRPC's own call credentials require TLS, even over
// loopback.
class ApiKeyInjector final : public hooks::ClientInterceptorFactoryInterface {
 public:
  explicit ApiKeyInjector(const std::string& key) : header_("Bearer " + key) {}

  hooks::Interceptor* CreateClientInterceptor(hooks::ClientRpcInfo* call) override {
    call->client_context()->AddMetadata("authorization", header_);
    return nullptr;
  }

 private:
  const std::string header_;
};

grpc::ChannelArguments MakeChannelArguments(ChannelRole role) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // With no retry policy, this only resends calls that the server never saw, such as one that
  // starts just as a broker retires its connection. Brokers retry calls to shards themselves.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, role == ChannelRole::kClient ? 1 : 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);

  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 400);
  // Despite its name, this is how long one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);
  // A server that comes back may have a new address under its old name.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1'000);

  const bool is_broker = role == ChannelRole::kBroker;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, is_broker ? 2'000 : 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, is_broker ? 5'000 : 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

std::shared_ptr<grpc::Channel> CreateChannelWithKey(
    const std::string& address, ChannelRole role,
    const std::shared_ptr<grpc::ChannelCredentials>& transport, const Credentials& credentials) {
  std::vector<std::unique_ptr<hooks::ClientInterceptorFactoryInterface>> interceptors;
  if (!credentials.api_key.empty() && credentials.CheckFor(address).ok()) {
    interceptors.push_back(std::make_unique<ApiKeyInjector>(credentials.api_key));
  }
  return hooks::CreateCustomChannelWithInterceptors(address, transport, MakeChannelArguments(role),
                                                    std::move(interceptors));
}

}  // namespace

std::shared_ptr<grpc::Channel> MakeChannel(const std::string& address, ChannelRole role) {
  if (role == ChannelRole::kClient) return MakeChannel(address, Credentials());
  PrepareRuntime();
  const auto& [tls, api_key] = node_credentials;
  return CreateChannelWithKey(
      address, role, tls ? tls->MakeChannelCredentials() : grpc::InsecureChannelCredentials(),
      {.tls = tls != nullptr, .api_key = api_key});
}

std::shared_ptr<grpc::Channel> MakeChannel(const std::string& address,
                                           const Credentials& credentials) {
  PrepareRuntime();
  return CreateChannelWithKey(
      address, ChannelRole::kClient,
      credentials.tls ? grpc::SslCredentials({.pem_root_certs = credentials.authorities})
                      : grpc::InsecureChannelCredentials(),
      credentials);
}

void SetNodeCredentials(NodeCredentials credentials) { node_credentials = std::move(credentials); }

}  // namespace fieldstone::rpc
