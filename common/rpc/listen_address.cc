#include "common/rpc/listen_address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <memory>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace fieldstone::rpc {
namespace {

bool IsPort(const std::string& text) {
  uint32_t port = 0;
  return std::ranges::all_of(text, absl::ascii_isdigit) && absl::SimpleAtoi(text, &port) &&
         port <= UINT16_MAX;
}

bool IsLoopback(const sockaddr* address) {
  if (address->sa_family == AF_INET) {
    const in_addr ip = reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
    return ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  const in6_addr& ip = reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&ip) ||
         (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == IN_LOOPBACKNET);
}

bool IsIpv6Supported() {
  const int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0) return errno != EAFNOSUPPORT;
  close(fd);
  return true;
}

// Returns the errno of binding a socket as gRPC would, or zero.
int TryBind(const sockaddr_storage& address, socklen_t size) {
  const int fd = socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0) return errno;
  const int on = 1;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  const int error = bind(fd, reinterpret_cast<const sockaddr*>(&address), size) == 0 ? 0 : errno;
  close(fd);
  return error;
}

}  // namespace

bool IsLoopbackLiteral(const std::string& address) {
  std::string host = address.substr(0, address.rfind(':'));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  sockaddr_in v4{.sin_family = AF_INET};
  sockaddr_in6 v6{.sin6_family = AF_INET6};
  if (inet_pton(AF_INET, host.c_str(), &v4.sin_addr) == 1) {
    return IsLoopback(reinterpret_cast<const sockaddr*>(&v4));
  }
  if (inet_pton(AF_INET6, host.c_str(), &v6.sin6_addr) == 1) {
    return IsLoopback(reinterpret_cast<const sockaddr*>(&v6));
  }
  return host == "localhost";
}

absl::StatusOr<ListenAddress> ListenAddress::Resolve(const std::string& text,
                                                     bool allow_remote_access) {
  const size_t colon = text.rfind(':');
  ListenAddress result;
  result.text_ = text;
  result.host_ = text.substr(0, colon);
  const std::string port = colon == std::string::npos ? "" : text.substr(colon + 1);
  std::string host = result.host_;
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty() || !IsPort(port) || bracketed != (host.find(':') != std::string::npos)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot listen on '", text, "': give HOST:PORT, such as 127.0.0.1:7700 or [::1]:7700"));
  }
  if (host == "::" && !IsIpv6Supported()) host = "0.0.0.0";

  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); error != 0) {
    return absl::InvalidArgumentError(absl::StrCat("cannot listen on ", text, ": ",
                                                   gai_strerror(error), "; check the host's name"));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  for (const addrinfo* info = found; info != nullptr; info = info->ai_next) {
    if (!allow_remote_access && !IsLoopback(info->ai_addr)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "refusing to listen on ", text,
          ": without TLS and authentication, anyone who can reach it could read, change and delete "
          "every document. Give --tls-cert, --tls-key and --keys (for a shard: --node-cert, "
          "--node-key and --node-ca), listen on 127.0.0.1, or on a network that you trust pass "
          "--allow-unauthenticated-remote-access"));
    }
    Endpoint& endpoint = result.endpoints_.emplace_back();
    endpoint.size = info->ai_addrlen;
    std::memcpy(&endpoint.address, info->ai_addr, info->ai_addrlen);
  }
  return result;
}

absl::Status ListenAddress::CheckBindable() const {
  bool any_bound = false;
  int error = 0;
  for (const Endpoint& endpoint : endpoints_) {
    error = TryBind(endpoint.address, endpoint.size);
    if (error == EADDRINUSE) {
      return absl::FailedPreconditionError(
          absl::StrCat("cannot listen on ", text_,
                       ": the port is already in use; stop the program that has it, or choose "
                       "another with --listen"));
    }
    // One is enough: "localhost" may name an IPv6 address on a machine without IPv6.
    any_bound |= error == 0;
  }
  if (any_bound) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("cannot listen on ", text_, ": ", std::generic_category().message(error),
                   "; give --listen an address of this machine and a port above 1023"));
}

}  // namespace fieldstone::rpc
