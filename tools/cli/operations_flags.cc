#include "tools/cli/operations_flags.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/http/metrics_server.h"
#include "common/base/status_macros.h"
#include "common/rpc/admission/call_limiter.h"
#include "common/rpc/auth/key_ring.h"
#include "common/rpc/telemetry_interceptor.h"
#include "common/telemetry/log.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/process.h"

namespace fieldstone::cli {
namespace {

using telemetry::LogFormat;
using telemetry::LogLevel;

constexpr char kDisabledValue[] = "off";

template <typename Value>
ValueParser BindOneOf(std::map<std::string, Value> values, const char* hint, Value& value) {
  return [values = std::move(values), hint, &value](const std::string& text) {
    const auto found = values.find(text);
    if (found == values.end()) return absl::InvalidArgumentError(hint);
    value = found->second;
    return absl::OkStatus();
  };
}

ValueParser BindSecondsOrOff(double& seconds) {
  return [&seconds](const std::string& text) {
    seconds = 0;
    return text == kDisabledValue || text == "0" ? absl::OkStatus() : BindSeconds(seconds)(text);
  };
}

Clock::duration ToDuration(double seconds) {
  using Time = std::chrono::duration<double>;
  return std::chrono::round<Clock::duration>(std::min<Time>(Time(seconds), std::chrono::days(1)));
}

}  // namespace

void OperationsFlags::DeclareFlags(Command& command) {
  constexpr int kMaxSearchLimit = 1'000'000;
  constexpr int kMaxCallLimit = 10'000;
  command.AddOption(
      "--metrics", "HOST:PORT",
      [this](const std::string& text) {
        metrics_address_.clear();
        return text == kDisabledValue ? absl::OkStatus()
                                      : BindListenAddress(metrics_address_)(text);
      },
      "Where to serve Prometheus metrics, at /metrics\n(default off)");
  command.AddOption("--metrics-keys", "FILE", BindPath(metrics_keys_file_),
                    "Require one of these keys for metrics, instead of --keys");
  command.AddSwitch("--allow-unauthenticated-metrics", allow_unauthenticated_metrics_,
                    "Serve metrics on any address, without TLS or a key");
  command.AddOption("--log-format", "FORMAT",
                    BindOneOf<LogFormat>({{"text", LogFormat::kText}, {"json", LogFormat::kJson}},
                                         "give text or json", log_format_),
                    "text (default), or json for an object a line");
  command.AddOption("--log-level", "LEVEL",
                    BindOneOf<LogLevel>({{"debug", LogLevel::kDebug},
                                         {"info", LogLevel::kInfo},
                                         {"warning", LogLevel::kWarning},
                                         {"error", LogLevel::kError}},
                                        "give debug, info, warning or error", log_level_),
                    "error, warning, info (default), or debug, which\nlogs every request");
  command.AddOption("--slow-query", "TIME", BindSecondsOrOff(slow_query_seconds_),
                    "Log searches that take this long, or `off` (default 1s)");
  command.AddSwitch("--log-query-text", log_query_text_,
                    "Put slow queries' text, and errors that quote a\nrequest, in the log");
  command.AddOption("--max-wait", "TIME", BindSeconds(max_wait_seconds_),
                    "Refuse a search that would queue for longer (default 2s)");
  command.AddOption(
      "--max-searches", "N", BindInteger(limits_.max_searches, 1, kMaxSearchLimit),
      absl::StrCat("Maximum concurrent search calls (default ", limits_.max_searches, ")"));
  command.AddOption(
      "--max-calls", "N", BindInteger(limits_.max_calls, 1, kMaxCallLimit),
      absl::StrCat("Maximum concurrent non-search calls (default ", limits_.max_calls, ")"));
  command.AddOption("--disk-timeout", "TIME", BindSecondsOrOff(disk_timeout_seconds_),
                    "Refuse writes while a disk write has taken this\nlong, or `off` (default 5s)");
  command.AddOption(
      "--max-connection-age", "TIME", BindSecondsOrOff(max_connection_age_seconds_),
      absl::StrCat(
          "Ask gRPC clients to reconnect after this long, or\n`off` (default ",
          max_connection_age_seconds_ > 0 ? absl::StrCat(max_connection_age_seconds_, "s") : "off",
          ")"));
  command.AddOption("--drain-delay", "TIME", BindSecondsOrOff(drain_delay_seconds_),
                    "On a signal, fail health checks but keep serving\nthis long (default 0)");
  command.AddOption("--shutdown-grace", "TIME", BindSeconds(shutdown_grace_seconds_),
                    absl::StrCat("Then give calls in progress this long (default ",
                                 shutdown_grace_seconds_, "s)"));
}

absl::StatusOr<std::unique_ptr<rpc::Server>> OperationsFlags::Start() {
  telemetry::SetLogFormat(log_format_);
  telemetry::SetLogLevel(log_level_);
  if (slow_query_seconds_ > 0) telemetry::slow_query_threshold = ToDuration(slow_query_seconds_);
  telemetry::log_query_text = log_query_text_;
  load_limits = limits_;
  load_limits.max_queue_wait = ToDuration(max_wait_seconds_);
  if (disk_timeout_seconds_ > 0) load_limits.disk_timeout = ToDuration(disk_timeout_seconds_);
  server_options_.max_connection_age =
      std::chrono::ceil<std::chrono::milliseconds>(ToDuration(max_connection_age_seconds_));
  SetDrainDelay(ToDuration(drain_delay_seconds_));
  server_options_.shutdown_grace =
      std::chrono::ceil<std::chrono::milliseconds>(ToDuration(shutdown_grace_seconds_));
  server_options_.interceptors.push_back(rpc::MakeTelemetryInterceptor());
  server_options_.interceptors.push_back(overload::MakeCallLimiter());

  if (metrics_address_.empty()) return nullptr;
  if (metrics_address_ == server_options_.listen && !metrics_address_.ends_with(":0")) {
    return UsageError("give --metrics and --listen different ports");
  }
  if (allow_unauthenticated_metrics_ && !metrics_keys_file_.empty()) {
    return UsageError("give --metrics-keys or --allow-unauthenticated-metrics, not both");
  }
  rpc::ServerOptions metrics_options = allow_unauthenticated_metrics_
                                           ? rpc::ServerOptions{.allow_remote_access = true}
                                           : server_options_;
  if (!metrics_keys_file_.empty()) {
    ASSIGN_OR_RETURN(metrics_options.keys, auth::KeyRing::Load(metrics_keys_file_));
  }
  ASSIGN_OR_RETURN(std::unique_ptr<rpc::Server> metrics_server,
                   http::StartMetricsServer(metrics_address_, metrics_options));
  spdlog::info("metrics at {}://{}/metrics", metrics_options.tls ? "https" : "http",
               metrics_server->address());
  return metrics_server;
}

}  // namespace fieldstone::cli
