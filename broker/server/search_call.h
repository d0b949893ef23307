#pragma once

#include "broker/server/broker.h"
#include "common/rpc/application.h"
#include "common/rpc/service.h"

namespace fieldstone::broker {

// Returns the timeout for a search. It expires shortly before the caller's deadline, so that the
// caller receives an error that names the slow shard.
Clock::duration GetSearchTimeout(const grpc::ServerContext& context);

// Serves the Search calls that gRPC delivers to `loop`, until the server shuts down. `method` is
// the index of Search in `service`.
void AcceptSearches(Broker& broker, rpc::Service& service, int method, const rpc::ServerLoop& loop);

}  // namespace fieldstone::broker
