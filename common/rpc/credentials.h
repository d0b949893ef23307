#pragma once

#include <string>

#include "absl/status/status.h"

namespace fieldstone::rpc {

// How a client verifies its server and authenticates to it.
struct Credentials {
  // Returns INVALID_ARGUMENT if `api_key` is malformed, or would be sent to a non-loopback
  // `address` without TLS and without `allow_plaintext_key`.
  absl::Status CheckFor(const std::string& address) const;

  bool tls = false;
  // The trusted CA certificates, in PEM. Empty means the system's.
  std::string authorities;
  // Sent with every call, unless it is empty.
  std::string api_key;
  bool allow_plaintext_key = false;
};

}  // namespace fieldstone::rpc
