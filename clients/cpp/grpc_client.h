#pragma once

#include <memory>
#include <string>

#include "common/api/client.h"
#include "common/rpc/credentials.h"

namespace fieldstone {

// Returns a client of the broker at `address`, HOST:PORT. It connects on first use and reconnects
// as needed. A call that cannot reach the broker fails immediately with UNAVAILABLE.
std::unique_ptr<Client> MakeGrpcClient(std::string address);

// Like the above, with TLS or an API key. Fails if Credentials::CheckFor() does.
absl::StatusOr<std::unique_ptr<Client>> MakeGrpcClient(std::string address,
                                                       const rpc::Credentials& credentials);

}  // namespace fieldstone
