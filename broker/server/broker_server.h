#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "broker/server/broker.h"
#include "common/rpc/server.h"

namespace fieldstone::broker {

// Serves the public API from `broker`, which must outlive the server. A shutdown that exceeds its
// grace period interrupts the broker's shard clients. Fails if it cannot listen on
// `options.listen`.
absl::StatusOr<std::unique_ptr<rpc::Server>> StartBrokerServer(Broker& broker,
                                                               const rpc::ServerOptions& options);

}  // namespace fieldstone::broker
