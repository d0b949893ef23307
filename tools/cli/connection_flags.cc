#include "tools/cli/connection_flags.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/server/broker.h"
#include "clients/cpp/grpc_client.h"
#include "common/base/status_macros.h"
#include "tools/cli/credential_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/storage_flags.h"

namespace fieldstone::cli {

void ConnectionFlags::DeclareFlags(Command& command, AccessMode access) {
  access_ = access;
  command.AddOption("--server", "HOST:PORT", BindServerAddress(server_),
                    absl::StrCat("The server to call (default ", kDefaultAddress, ")"));
  CredentialFlags::GetServerFlags().DeclareFlags(command);
  command.AddOption("--data", "DIR", BindPath(deployment_options_.directory),
                    "Use this data directory, with no server");
  if (access != AccessMode::kReindex) DeclareShardCountFlag(command, deployment_options_);
  DeclareTuningFlags(command, deployment_options_);
}

void ConnectionFlags::DeclareCollection(Command& command) {
  command.AddOption("--collection", "NAME", BindText(collection_),
                    "The collection (default \"default\")");
}

absl::Status ConnectionFlags::CheckUsage() const {
  if (is_embedded() && !server_.empty()) return UsageError("give --server or --data, not both");
  if (!is_embedded() && (deployment_options_.shard_count != 0 ||
                         deployment_options_.memory_bytes != 0 || deployment_options_.no_merge)) {
    return UsageError("--shards, --memory and --no-merge need --data: a server has its own");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Client>> ConnectionFlags::Connect() const {
  RETURN_IF_ERROR(CheckUsage());
  if (!is_embedded()) {
    ASSIGN_OR_RETURN(const auto credentials,
                     CredentialFlags::GetServerFlags().LoadCredentials(server()));
    return MakeGrpcClient(server(), credentials);
  }
  embedded::DeploymentOptions options = deployment_options_;
  options.create_if_missing = access_ == AccessMode::kCreate;
  options.preload = access_ == AccessMode::kBenchmark;
  options.no_merge |= access_ == AccessMode::kRead || access_ == AccessMode::kBenchmark;
  ASSIGN_OR_RETURN(const std::shared_ptr<embedded::Deployment> deployment,
                   embedded::Deployment::Open(options));
  return std::shared_ptr<Client>(deployment, &deployment->broker());
}

RetryPolicy MakeWriteRetryPolicy(std::function<void(std::string_view)> report) {
  return {.on_outage = [report = std::move(report)](const absl::Status& failure) {
    const auto timeout = std::chrono::round<std::chrono::seconds>(RetryPolicy().timeout);
    report(absl::StrCat("fieldstone: retrying for ", timeout.count(), " s: ", failure.message()));
  }};
}

}  // namespace fieldstone::cli
