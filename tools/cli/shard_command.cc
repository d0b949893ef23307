#include "shard/shard.h"

#include <spdlog/spdlog.h>
#include "absl/strings/str_cat.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/config/cluster_file.h"
#include "shard/replication/replica.h"
#include "shard/replication/replica_lifecycle.h"
#include "shard/server/shard_metrics.h"
#include "shard/server/shard_server.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/operations_flags.h"
#include "tools/cli/process.h"
#include "tools/cli/security_flags.h"
#include "tools/cli/serving.h"
#include "tools/cli/storage_flags.h"
#include "tools/cli/subcommands.h"
#include "tools/embedded/data_directory.h"
#include "tools/embedded/deployment.h"

namespace fieldstone::cli {
namespace {

class ShardCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Serve one shard of a cluster to its brokers",
        R"(Runs until SIGTERM or SIGINT, and logs to standard error. Clients call a broker.
With --cluster it is one replica of a shard, and fills an empty directory from Kafka.

Examples:
  fieldstone shard --data ./shard-0 --listen 127.0.0.1:7701
  fieldstone shard --data ./replica --listen 127.0.0.1:7701 --cluster cluster.yaml --shard-number 0)");
    command.AddOption("--data", "DIR", BindPath(storage_.directory),
                      "The directory, created if missing (required)");
    command.AddOption("--cluster", "FILE", BindPath(cluster_file_),
                      "The cluster file, which names the Kafka brokers");
    command.AddOption("--shard-number", "N", BindInteger(shard_number_, 0, kMaxShards - 1),
                      "The shard's index in that file, from 0");
    command.AddSwitch(
        "--leave-cluster", leave_cluster_,
        "Permanently convert a replica's directory to that of\na shard without Kafka");
    DeclareListenFlags(command, server_options_);
    security_.DeclareFlags(command);
    operations_.DeclareFlags(command);
    DeclareTuningFlags(command, storage_);
  }

  absl::Status Run() override {
    const std::string& directory = storage_.directory;
    if (directory.empty() || server_options_.listen.empty()) {
      return UsageError("give --data DIR and --listen HOST:PORT");
    }
    if (embedded::DataDirectory::ExistsAt(directory)) {
      return absl::FailedPreconditionError(absl::StrCat(
          directory, " holds a whole index, not one shard: run `fieldstone serve --data ",
          directory, "`, or give each shard-N directory in it to a `fieldstone shard`"));
    }
    if (cluster_file_.empty() != (shard_number_ < 0))
      return UsageError("give --cluster FILE and --shard-number N together");
    if (leave_cluster_ && !cluster_file_.empty())
      return UsageError("give --cluster or --leave-cluster, not both");
    cluster::ClusterFile cluster;
    if (!cluster_file_.empty()) {
      ASSIGN_OR_RETURN(cluster, cluster::ClusterFile::Read(cluster_file_));
    }
    RETURN_IF_ERROR(security_.Apply(server_options_));
    RETURN_IF_ERROR(PrepareToServe(server_options_));
    ASSIGN_OR_RETURN(const auto metrics, operations_.Start());
    shard::Resources resources(storage_.memory_budget());
    const auto disk_metrics = shard::ReportDiskMetrics(directory);
    if (!cluster.is_replicated()) return RunUnreplicated(resources);
    return replication::RunReplica(
        directory, resources, storage_.shard_options(), cluster.kafka, shard_number_,
        [this](replication::Replica& replica) { return ServeReplica(replica); });
  }

 private:
  absl::Status RunUnreplicated(shard::Resources& resources) const {
    if (leave_cluster_) RETURN_IF_ERROR(replication::LeaveCluster(storage_.directory, resources));
    ASSIGN_OR_RETURN(const auto shard,
                     shard::Shard::Open(storage_.directory, resources, storage_.shard_options()));
    shard::ShardHost host(*shard);
    const auto shard_metrics = shard::ReportShardMetrics(host);
    ASSIGN_OR_RETURN(const auto server, shard::StartShardServer(host, server_options_));
    ServeUntilSignalled(*server, "shard in " + storage_.directory, [&] { host.Interrupt(); });
    return absl::OkStatus();
  }

  // Serves until a stop signal, or until the replica must rebuild.
  absl::StatusOr<replication::ServeOutcome> ServeReplica(replication::Replica& replica) {
    const auto shard_metrics = shard::ReportShardMetrics(replica);
    ASSIGN_OR_RETURN(const auto server, shard::StartShardServer(replica, server_options_));
    server_options_.listen = server->address();  // Keeps the port across a rebuild.
    spdlog::info("replica of shard {} in {}: listening on {}", shard_number_, storage_.directory,
                 server->address());
    const char* const signal = WaitForStopSignal([&] { return replica.must_rebuild(); });
    spdlog::info("stopping {}", signal == nullptr ? "to rebuild" : absl::StrCat("on ", signal));
    replica.shard().StopMerging();
    server->Shutdown();
    return signal == nullptr ? replication::ServeOutcome::kRebuild
                             : replication::ServeOutcome::kShutdown;
  }

  std::string cluster_file_;
  int shard_number_ = -1;
  bool leave_cluster_ = false;
  embedded::StorageOptions storage_;
  SecurityFlags security_{SecurityFlags::Role::kShard};
  rpc::ServerOptions server_options_;
  OperationsFlags operations_{server_options_};
};

}  // namespace

void AddShardCommand(Command& program) {
  program.AddSubcommand("shard", std::make_unique<ShardCommand>());
}

}  // namespace fieldstone::cli
