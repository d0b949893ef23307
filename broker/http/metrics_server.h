#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/rpc/server.h"

namespace fieldstone::http {

// Serves this process's metrics as GET /metrics on `listen`, with the TLS, API keys and remote
// access setting of `security_options`.
absl::StatusOr<std::unique_ptr<rpc::Server>> StartMetricsServer(
    const std::string& listen, const rpc::ServerOptions& security_options);

}  // namespace fieldstone::http
