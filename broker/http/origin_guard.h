#pragma once

#include <span>
#include <string>

#include "absl/status/status.h"
#include "broker/http/message.h"

namespace fieldstone::http {

// Returns PERMISSION_DENIED for a request that a browser may have sent for another site's page:
// - one that it marks as coming from another origin, unless it only follows a link;
// - one for a host name other than "localhost" and `hosts`. Whoever owns a name can point it at
//   this server, and the browser would then take their page and this server for one origin.
absl::Status CheckOrigin(const Request& request, std::span<const std::string> hosts);

}  // namespace fieldstone::http
