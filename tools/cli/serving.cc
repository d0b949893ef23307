#include "tools/cli/serving.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "broker/http/gateway.h"
#include "common/base/status_macros.h"
#include "common/rpc/listen_address.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/process.h"

namespace fieldstone::cli {
namespace {

constexpr char kDefaultHttpAddress[] = "127.0.0.1:7780";
constexpr char kAnyLocalPort[] = "127.0.0.1:0";
constexpr char kOff[] = "off";

bool IsHostName(const std::string& text) {
  return !text.empty() && absl::ascii_isalnum(text[0]) && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  });
}

}  // namespace

void DeclareListenFlags(Command& command, rpc::ServerOptions& options) {
  const std::string fallback = options.listen.empty() ? "required" : "default " + options.listen;
  command.AddOption("--listen", "HOST:PORT", BindListenAddress(options.listen),
                    "Where to listen (" + fallback + ");\nport 0 takes any free one");
  command.AddSwitch("--allow-unauthenticated-remote-access", options.allow_remote_access,
                    "Listen beyond loopback without TLS or without\n"
                    "authentication, on a network that you trust");
}

absl::Status PrepareToServe(const rpc::ServerOptions& options) {
  BlockStopSignals();
  ASSIGN_OR_RETURN(const auto address,
                   rpc::ListenAddress::Resolve(options.listen, options.MayListenRemotely()));
  return address.CheckBindable();
}

void ServeUntilSignalled(rpc::Server& server, const std::string& role,
                         const std::function<void()>& before_shutdown) {
  spdlog::info("{}: listening on {}", role, server.address());
  spdlog::info("stopping on {}", WaitForStopSignal());
  before_shutdown();
  server.Shutdown();
}

void HttpFlags::DeclareFlags(Command& command) {
  command.AddOption(
      "--http", "HOST:PORT",
      [this](const std::string& text) {
        address_ = text;
        return text == kOff ? absl::OkStatus() : BindListenAddress(address_)(text);
      },
      absl::StrCat("Where to serve the console and the JSON API, or `off`\n(default ",
                   kDefaultHttpAddress, " beside the default --listen,\n",
                   "and otherwise any free port of 127.0.0.1)"));
  command.AddRepeatedOption(
      "--http-host", "NAME",
      [this](const std::string& text) {
        hosts_.push_back(text);
        return IsHostName(text) ? absl::OkStatus()
                                : absl::InvalidArgumentError(
                                      "give a name without a port, such as search.example.com");
      },
      "A host name to answer HTTP requests for, besides\nlocalhost and IP addresses");
}

absl::Status HttpFlags::PrepareToServe() const {
  RETURN_IF_ERROR(cli::PrepareToServe(server_options_));
  if (address_.empty() || address_ == kOff) return absl::OkStatus();
  if (address_ == server_options_.listen && !address_.ends_with(":0")) {
    return UsageError("give --http and --listen different ports");
  }
  return http::CheckCanListen(
      {.listen = address_, .allow_remote_access = server_options_.MayListenRemotely()});
}

absl::StatusOr<std::unique_ptr<rpc::Server>> HttpFlags::Start(rpc::Server& server) const {
  if (address_ == kOff) return nullptr;
  const auto start = [&](const std::string& address) {
    std::vector<std::string> hosts = hosts_;
    hosts.push_back(address.substr(0, address.rfind(':')));
    return http::StartServer(http::MakeGateway(server, std::move(hosts), server_options_.keys),
                             {.listen = address,
                              .allow_remote_access = server_options_.MayListenRemotely(),
                              .shutdown_grace = server_options_.shutdown_grace,
                              .tls = server_options_.tls});
  };
  if (!address_.empty()) return start(address_);
  // Only the server on the default gRPC port takes the default HTTP port. Otherwise startup order
  // would decide whose data a client modifies through it.
  if (server.address() == kDefaultAddress) {
    if (auto default_server = start(kDefaultHttpAddress); default_server.ok())
      return default_server;
    spdlog::warn("{} is in use, so HTTP gets another port", kDefaultHttpAddress);
  }
  return start(kAnyLocalPort);
}

absl::Status HttpFlags::ServeUntilSignalled(rpc::Server& server, const std::string& role,
                                            const std::function<void()>& before_shutdown) const {
  ASSIGN_OR_RETURN(const auto http_server, Start(server));
  if (http_server) {
    spdlog::info("console and JSON API at {}://{}/", server_options_.tls ? "https" : "http",
                 http_server->address());
  }
  cli::ServeUntilSignalled(server, role, [&] {
    before_shutdown();
    // Stop HTTP first, since the gRPC server would wait for its connection to close.
    if (http_server) http_server->Shutdown();
  });
  return absl::OkStatus();
}

}  // namespace fieldstone::cli
