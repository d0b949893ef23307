#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/rpc/server.h"

// A plaintext HTTP port for health probes. It reveals only whether the server is serving, so it may
// listen on any address.
namespace fieldstone::http {

// Returns an error if `address`, HOST:PORT, cannot be bound now.
absl::Status CheckHealthPort(const std::string& address);

// Answers GET /healthz with 200 while `is_serving`, and otherwise with 503.
absl::StatusOr<std::unique_ptr<rpc::Server>> StartHealthPort(const std::string& address,
                                                             std::function<bool()> is_serving);

}  // namespace fieldstone::http
