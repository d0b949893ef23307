#pragma once

#include <memory>

#include "common/rpc/interceptor.h"

namespace fieldstone::overload {

// Returns an interceptor that limits concurrent calls to `load_limits`, and rejects a synchronous
// call whose deadline has already passed.
std::shared_ptr<rpc::Interceptor> MakeCallLimiter();

}  // namespace fieldstone::overload
