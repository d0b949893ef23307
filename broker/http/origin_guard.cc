#include "broker/http/origin_guard.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace fieldstone::http {
namespace {

std::string StripPort(const std::string& authority) {
  const size_t last = authority.find_last_not_of("0123456789");
  return last != std::string::npos && authority[last] == ':' ? authority.substr(0, last)
                                                             : authority;
}

bool IsIpAddress(const std::string& host) {
  in6_addr address{};
  if (host.starts_with('[') && host.ends_with(']')) {
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) == 1;
  }
  return inet_pton(AF_INET, host.c_str(), &address) == 1;
}

bool IsAllowedHost(const std::string& host, std::span<const std::string> hosts) {
  return host == "localhost" || IsIpAddress(host) || std::ranges::any_of(hosts, [&](auto& allowed) {
           return absl::EqualsIgnoreCase(allowed, host);
         });
}

// Browsers send Origin with every POST, and most also send Sec-Fetch-Site with every request.
bool IsFromAnotherOrigin(const Request& request, const std::string& authority) {
  if (request.headers.contains("origin")) {
    const std::string_view origin = request.header("origin");
    // A reverse proxy may have terminated TLS.
    if (origin != "http://" + authority && origin != "https://" + authority) return true;
  }
  const std::string_view site = request.header("sec-fetch-site");
  const bool is_navigation =
      request.method == "GET" && request.header("sec-fetch-dest") == "document";
  return !site.empty() && site != "same-origin" && site != "none" && !is_navigation;
}

}  // namespace

absl::Status CheckOrigin(const Request& request, std::span<const std::string> hosts) {
  const std::string authority = absl::AsciiStrToLower(std::string(request.header("host")));
  const std::string host = StripPort(authority);
  // No browser leaves the header out.
  if (!authority.empty() && !IsAllowedHost(host, hosts)) {
    return absl::PermissionDeniedError(
        absl::StrCat("this server does not answer to the name ", QuoteBytes(host),
                     ": use its IP address, or give it the name with --http-host"));
  }
  if (IsFromAnotherOrigin(request, authority)) {
    return absl::PermissionDeniedError("pages of other origins may not call this server");
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::http
