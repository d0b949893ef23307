#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/load_limits.h"
#include "common/rpc/server.h"
#include "common/telemetry/log.h"
#include "tools/cli/command.h"

namespace fieldstone::cli {

// The operational flags of `serve`, `broker` and `shard`: metrics, logging, load limits and
// draining.
class OperationsFlags {
 public:
  // Start() modifies `server_options`, which must outlive this object.
  explicit OperationsFlags(rpc::ServerOptions& server_options) : server_options_(server_options) {}

  void DeclareFlags(Command& command);

  // Applies the flags and starts the metrics server, or returns null if --metrics is off. Call it
  // right after PrepareToServe(), so that metrics are available while the data is being opened.
  absl::StatusOr<std::unique_ptr<rpc::Server>> Start();

 private:
  rpc::ServerOptions& server_options_;
  std::string metrics_address_;
  std::string metrics_keys_file_;
  bool allow_unauthenticated_metrics_ = false;
  bool log_query_text_ = false;
  telemetry::LogFormat log_format_ = telemetry::LogFormat::kText;
  telemetry::LogLevel log_level_ = telemetry::LogLevel::kInfo;
  LoadLimits limits_;
  // Zero disables the feature, where its flag accepts `off`.
  double slow_query_seconds_ = 1;
  double max_wait_seconds_ = 2;
  double disk_timeout_seconds_ = 5;
  double max_connection_age_seconds_ =
      std::chrono::duration<double>(server_options_.max_connection_age).count();
  double drain_delay_seconds_ = 0;
  double shutdown_grace_seconds_ =
      std::chrono::duration<double>(server_options_.shutdown_grace).count();
};

}  // namespace fieldstone::cli
