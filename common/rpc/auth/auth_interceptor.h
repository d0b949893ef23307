#pragma once

#include <memory>

#include "common/rpc/auth/key_ring.h"
#include "common/rpc/interceptor.h"

namespace fieldstone::auth {

// Returns an interceptor that authenticates a call against `keys`, checks the method's
// rpc::Permission and the key's rate limit, and sets rpc::Call::key. A stream ends at its next
// message once the key no longer allows it.
std::shared_ptr<rpc::Interceptor> MakeAuthInterceptor(std::shared_ptr<const KeyRing> keys);

}  // namespace fieldstone::auth
