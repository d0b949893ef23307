#include "broker/http/health_port.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "broker/http/server.h"

namespace fieldstone::http {
namespace {

class HealthHandler final : public Handler {
 public:
  explicit HealthHandler(std::function<bool()> is_serving) : is_serving_(std::move(is_serving)) {}

  std::optional<Response> HandleHeaders(const Request& request) override {
    return HandleRequest(request);
  }

  Response HandleRequest(Request request) override {
    if (request.path != "/healthz")
      return MakeErrorResponse(absl::NotFoundError("ask for /healthz"));
    if (!is_serving_()) return MakeErrorResponse(absl::UnavailableError("not serving"));
    return MakeResponse("text/plain", "serving\n");
  }

 private:
  const std::function<bool()> is_serving_;
};

ServerOptions MakeHealthServerOptions(const std::string& address) {
  return {.listen = address,
          .flag = "--health",
          .allow_remote_access = true,
          .shutdown_grace = {},
          .idle_timeout = std::chrono::seconds(5)};
}

}  // namespace

absl::Status CheckHealthPort(const std::string& address) {
  return CheckCanListen(MakeHealthServerOptions(address));
}

absl::StatusOr<std::unique_ptr<rpc::Server>> StartHealthPort(const std::string& address,
                                                             std::function<bool()> is_serving) {
  auto port = StartServer(std::make_unique<HealthHandler>(std::move(is_serving)),
                          MakeHealthServerOptions(address));
  if (!port.ok()) return port;
  spdlog::info("health at http://{}/healthz", (*port)->address());
  return port;
}

}  // namespace fieldstone::http
