#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common/rpc/credentials.h"

namespace grpc {
class Channel;
}

namespace fieldstone::rpc {

class TlsContext;

// The kind of process that owns a channel, which determines its keepalive timeouts.
enum class ChannelRole : uint8_t {
  // May leave a call open without polling it, and so may process a ping's reply late.
  kClient,
  // Always polls, and must notice a hung shard within seconds.
  kBroker,
};

// Returns a channel to `address`, HOST:PORT, with a connection of its own. It connects on first
// use, and reconnects within about 500 ms of a server's restart. It accepts responses of any size,
// ignores proxies, and never retries a call that the server may have received.
std::shared_ptr<grpc::Channel> MakeChannel(const std::string& address,
                                           ChannelRole role = ChannelRole::kClient);

// Like the above, for a client with `credentials`. It sends no API key if their CheckFor() fails.
std::shared_ptr<grpc::Channel> MakeChannel(const std::string& address,
                                           const Credentials& credentials);

// The credentials that a broker presents to shards. Both are optional.
struct NodeCredentials {
  std::shared_ptr<const TlsContext> tls;
  // Without `tls`, it is sent only over loopback.
  std::string api_key;
};

// Sets the credentials of ChannelRole::kBroker channels. Call it before creating any.
void SetNodeCredentials(NodeCredentials credentials);

}  // namespace fieldstone::rpc
