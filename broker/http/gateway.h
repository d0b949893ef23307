#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/http/server.h"

namespace fieldstone::http {

// Returns a handler that serves the console, and the API of `server` as JSON. `server` must outlive
// the calls, which pass through its interceptors like gRPC calls. `hosts` is as for CheckOrigin().
// `keys` are those of `server`, or null: an unauthenticated request is rejected before its body is
// buffered.
std::unique_ptr<Handler> MakeGateway(rpc::Server& server, std::vector<std::string> hosts,
                                     std::shared_ptr<const auth::KeyRing> keys = nullptr);

}  // namespace fieldstone::http
