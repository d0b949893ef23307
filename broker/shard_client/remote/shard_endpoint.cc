#include "broker/shard_client/remote/shard_endpoint.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/ascii.h"
#include "common/rpc/channel.h"

namespace fieldstone::broker {
namespace {

constexpr std::chrono::seconds kReresolutionInterval{1};

bool IsDnsName(const std::string& address) {
  return !address.starts_with('[') && std::ranges::any_of(address, absl::ascii_isalpha);
}

}  // namespace

ShardEndpoint::Connection::Connection(const std::string& address)
    : channel(rpc::MakeChannel(address, rpc::ChannelRole::kBroker)) {}

ShardEndpoint::ShardEndpoint(std::string address)
    : address_(std::move(address)),
      is_dns_name_(IsDnsName(address_)),
      connection_(std::make_shared<Connection>(address_)) {}

std::shared_ptr<ShardEndpoint::Connection> ShardEndpoint::GetConnection() {
  const MutexLock lock(mutex_);
  if (is_dns_name_ && (reresolution_requested_ ||
                       connection_->channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE)) {
    Reresolve();
  } else {
    next_connection_ = nullptr;
  }
  return connection_;
}

void ShardEndpoint::RequestReresolution() {
  const MutexLock lock(mutex_);
  reresolution_requested_ = true;
}

// A gRPC channel resolves its name again only when it cannot connect. While the name does not
// resolve, as when a pod restarts, it backs off for up to two minutes, which is not configurable.
void ShardEndpoint::Reresolve() {
  const grpc_connectivity_state state =
      next_connection_ ? next_connection_->channel->GetState(true) : GRPC_CHANNEL_TRANSIENT_FAILURE;
  if (state == GRPC_CHANNEL_READY) {
    std::exchange(connection_, std::move(next_connection_))->replaced = true;
    reresolution_requested_ = false;
  } else if (state == GRPC_CHANNEL_TRANSIENT_FAILURE && Clock::now() >= next_reresolution_time_) {
    next_reresolution_time_ = Clock::now() + kReresolutionInterval;
    next_connection_ = std::make_shared<Connection>(address_);
    next_connection_->channel->GetState(/*try_to_connect=*/true);
  }
}

}  // namespace fieldstone::broker
