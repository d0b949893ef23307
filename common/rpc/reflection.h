#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/rpc/service.h"

namespace fieldstone::rpc {

// Returns gRPC's reflection services, v1 and v1alpha, which list `services`, health and themselves
// to any caller with the read scope. gRPC's own implementation would bypass the interceptors.
std::vector<std::unique_ptr<Service>> MakeReflectionServices(std::vector<std::string> services);

}  // namespace fieldstone::rpc
