#include "absl/strings/str_cat.h"
#include "broker/catalog/cluster_metrics.h"
#include "broker/server/broker.h"
#include "broker/server/broker_server.h"
#include "common/base/status_macros.h"
#include "shard/server/shard_metrics.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/operations_flags.h"
#include "tools/cli/output.h"
#include "tools/cli/security_flags.h"
#include "tools/cli/serving.h"
#include "tools/cli/storage_flags.h"
#include "tools/cli/subcommands.h"
#include "tools/embedded/deployment.h"

namespace fieldstone::cli {
namespace {

class ServeCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Serve a data directory: a broker and its shards in one process",
                           R"(Runs until SIGTERM or SIGINT, and logs to standard error.

Example:
  fieldstone serve --data ./data --shards 4)");
    command.AddOption("--data", "DIR", BindPath(storage_.directory),
                      "The directory, created if missing (required)");
    DeclareShardCountFlag(command, storage_);
    DeclareListenFlags(command, server_options_);
    security_.DeclareFlags(command);
    http_.DeclareFlags(command);
    operations_.DeclareFlags(command);
    DeclareTuningFlags(command, storage_);
  }

  absl::Status Run() override {
    if (storage_.directory.empty()) return UsageError("give --data DIR, the directory to serve");
    RETURN_IF_ERROR(security_.Apply(server_options_));
    RETURN_IF_ERROR(http_.PrepareToServe());
    ASSIGN_OR_RETURN(const auto metrics, operations_.Start());
    ASSIGN_OR_RETURN(const auto deployment, embedded::Deployment::Open(storage_));
    const auto disk_metrics = shard::ReportDiskMetrics(storage_.directory);
    broker::ClusterMetrics cluster_metrics(deployment->broker().cluster());
    ASSIGN_OR_RETURN(const auto server,
                     broker::StartBrokerServer(deployment->broker(), server_options_));
    return http_.ServeUntilSignalled(
        *server,
        absl::StrCat(FormatCount(deployment->shard_count(), "shard"), " in ", storage_.directory),
        [&] { deployment->StopMerging(); });
  }

 private:
  embedded::DeploymentOptions storage_;
  SecurityFlags security_{SecurityFlags::Role::kServe};
  rpc::ServerOptions server_options_{.listen = kDefaultAddress};
  HttpFlags http_{server_options_};
  OperationsFlags operations_{server_options_};
};

}  // namespace

void AddServeCommand(Command& program) {
  program.AddSubcommand("serve", std::make_unique<ServeCommand>());
}

}  // namespace fieldstone::cli
