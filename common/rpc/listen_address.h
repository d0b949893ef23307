#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace fieldstone::rpc {

// Whether the host of `address`, HOST:PORT, is "localhost" or a loopback IP. Does no DNS lookup.
bool IsLoopbackLiteral(const std::string& address);

// An address that a server is allowed to listen on.
class ListenAddress {
 public:
  struct Endpoint {
    sockaddr_storage address;
    socklen_t size;
  };

  // Resolves HOST:PORT, and binds nothing. INVALID_ARGUMENT if it is malformed or unknown, or if
  // any address of the host lies beyond loopback and that is not allowed.
  static absl::StatusOr<ListenAddress> Resolve(const std::string& text, bool allow_remote_access);

  // The host as given, including any brackets.
  const std::string& host() const { return host_; }

  // What the host resolved to. [::] is every address of both families, and so becomes 0.0.0.0 if
  // the kernel has no IPv6.
  const std::vector<Endpoint>& endpoints() const { return endpoints_; }

  // Returns FAILED_PRECONDITION, with a remedy, if the address cannot be bound now. gRPC would
  // report no cause, and log a long error.
  absl::Status CheckBindable() const;

 private:
  std::string text_;
  std::string host_;
  std::vector<Endpoint> endpoints_;
};

}  // namespace fieldstone::rpc
