#include "broker/http/metrics_server.h"

#include <optional>
#include <utility>

#include "broker/http/origin_guard.h"
#include "broker/http/server.h"
#include "common/base/status_macros.h"
#include "common/rpc/auth/key_ring.h"
#include "common/rpc/listen_address.h"
#include "common/telemetry/metrics.h"
#include "common/telemetry/process_metrics.h"

namespace fieldstone::http {
namespace {

class MetricsHandler final : public Handler {
 public:
  MetricsHandler(bool is_local, std::shared_ptr<const auth::KeyRing> keys)
      : is_local_(is_local), keys_(std::move(keys)) {}

  std::optional<Response> HandleHeaders(const Request& request) override {
    if (const absl::Status status = CheckRequest(request); !status.ok())
      return MakeErrorResponse(status);
    return std::nullopt;
  }

  Response HandleRequest(Request /*request*/) override {
    return MakeResponse("text/plain; version=0.0.4; charset=utf-8", telemetry::RenderMetrics());
  }

 private:
  absl::Status CheckRequest(const Request& request) const {
    if (request.method != "GET" || request.path != "/metrics") {
      return absl::NotFoundError("this port answers only GET /metrics");
    }
    // Beyond loopback, Prometheus may know the server by any name.
    if (is_local_) RETURN_IF_ERROR(CheckOrigin(request, {}));
    if (!keys_) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto key, keys_->Identify(request.header("authorization")));
    if (!key->is_limited()) return absl::OkStatus();
    return absl::PermissionDeniedError(
        "metrics need a key that is not limited to some collections");
  }

  const bool is_local_;
  const std::shared_ptr<const auth::KeyRing> keys_;
  const telemetry::Reporter process_{telemetry::ReportProcessMetrics};
};

}  // namespace

absl::StatusOr<std::unique_ptr<rpc::Server>> StartMetricsServer(
    const std::string& listen, const rpc::ServerOptions& security_options) {
  const bool is_local = rpc::ListenAddress::Resolve(listen, /*allow_remote_access=*/false).ok();
  // Mutual TLS does not authenticate here, since an HTTP port requests no client certificate.
  const bool may_be_remote =
      security_options.allow_remote_access || (security_options.tls && security_options.keys);
  if (!is_local && !may_be_remote) {
    RETURN_IF_ERROR(rpc::ListenAddress::Resolve(listen, /*allow_remote_access=*/true).status());
    return absl::FailedPreconditionError(
        "refusing to serve metrics on " + listen +
        " without TLS and --metrics-keys: use 127.0.0.1, or pass --allow-unauthenticated-metrics");
  }
  return StartServer(std::make_unique<MetricsHandler>(is_local, security_options.keys),
                     {.listen = listen,
                      .flag = "--metrics",
                      .allow_remote_access = may_be_remote,
                      .tls = security_options.tls});
}

}  // namespace fieldstone::http
