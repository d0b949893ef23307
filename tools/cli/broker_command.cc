#include "broker/server/broker.h"

#include <algorithm>
#include <chrono>
#include <csignal>

#include "absl/time/time.h"
#include "broker/catalog/catalog_poller.h"
#include "broker/catalog/cluster.h"
#include "broker/catalog/cluster_metrics.h"
#include "broker/server/broker_server.h"
#include "broker/server/cluster_file_broker.h"
#include "broker/server/cluster_file_reloader.h"
#include "broker/shard_client/remote/remote_shard.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/operations_flags.h"
#include "tools/cli/output.h"
#include "tools/cli/security_flags.h"
#include "tools/cli/serving.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

sigset_t MakeHangupSignalSet() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  return signals;
}

// Returns whether SIGHUP, which must be blocked, arrives within `timeout`.
bool WaitForHangup(std::chrono::milliseconds timeout) {
  const sigset_t hangup = MakeHangupSignalSet();
  const timespec wait_time = absl::ToTimespec(absl::FromChrono(timeout));
  return sigtimedwait(&hangup, nullptr, &wait_time) == SIGHUP;
}

class BrokerCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Serve the API over a list of shard servers",
        R"(Runs until SIGTERM or SIGINT, and logs to standard error. It may start before its
shards. It stores nothing, so any number of brokers can share them. It reloads
a cluster file within a second of a change, and on SIGHUP.

Examples:
  fieldstone broker --cluster cluster.yaml
  fieldstone broker --shard 127.0.0.1:7701 --shard 127.0.0.1:7702)");
    command.AddOption("--cluster", "FILE", BindPath(cluster_file_),
                      "The cluster file, which lists shards and their replicas");
    command.AddRepeatedOption(
        "--shard", "HOST:PORT",
        [this](const std::string& text) { return AddAddress(text, addresses_); },
        "A shard server. Give each, always in the same order");
    command.AddRepeatedOption(
        "--spare", "HOST:PORT",
        [this](const std::string& text) { return AddAddress(text, spares_); },
        "An empty shard server for `reshard` to add");
    DeclareListenFlags(command, server_options_);
    security_.DeclareFlags(command);
    http_.DeclareFlags(command);
    operations_.DeclareFlags(command);
  }

  absl::Status Run() override {
    if (cluster_file_.empty() && addresses_.empty()) {
      return UsageError("give --cluster FILE, or --shard HOST:PORT for each shard");
    }
    if (!cluster_file_.empty() && addresses_.size() + spares_.size() > 0) {
      return UsageError("--cluster lists the shards and spares: leave out --shard and --spare");
    }
    RETURN_IF_ERROR(security_.Apply(server_options_));
    RETURN_IF_ERROR(http_.PrepareToServe());
    if (!cluster_file_.empty()) {
      const sigset_t hangup = MakeHangupSignalSet();
      pthread_sigmask(SIG_BLOCK, &hangup, nullptr);  // Before any thread starts, so all inherit it.
    }
    ASSIGN_OR_RETURN(const auto metrics, operations_.Start());
    return cluster_file_.empty() ? ServeAddresses() : ServeClusterFile();
  }

 private:
  absl::Status ServeAddresses() {
    const int member_count = static_cast<int>(addresses_.size());
    addresses_.insert(addresses_.end(), spares_.begin(), spares_.end());
    std::vector<std::unique_ptr<ShardClient>> shards(addresses_.size());
    std::ranges::transform(addresses_, shards.begin(), broker::MakeRemoteShard);
    broker::Broker broker(std::move(shards), {.spare_count = static_cast<int>(spares_.size())});
    return Serve(broker, member_count);
  }

  absl::Status ServeClusterFile() {
    ASSIGN_OR_RETURN(const auto file_broker, broker::ClusterFileBroker::Open(cluster_file_));
    const broker::ClusterFileReloader reloader(*file_broker, WaitForHangup);
    return Serve(file_broker->broker(), file_broker->size());
  }

  absl::Status Serve(broker::Broker& broker, int shards) {
    ASSIGN_OR_RETURN(const auto server, broker::StartBrokerServer(broker, server_options_));
    broker::ClusterMetrics cluster_metrics(broker.cluster());
    const broker::CatalogPoller poller(broker.cluster().catalog);
    return http_.ServeUntilSignalled(*server, "broker of " + FormatCount(shards, "shard"));
  }

  absl::Status AddAddress(const std::string& text, std::vector<std::string>& list) const {
    if (std::ranges::count(addresses_, text) + std::ranges::count(spares_, text) > 0) {
      return absl::InvalidArgumentError("given twice: name each shard once");
    }
    if (text.find(',') != std::string::npos) {
      return absl::InvalidArgumentError("repeat --shard for each address");
    }
    return BindServerAddress(list.emplace_back())(text);
  }

  std::string cluster_file_;
  std::vector<std::string> addresses_;
  std::vector<std::string> spares_;
  SecurityFlags security_{SecurityFlags::Role::kBroker};
  // Brokers run behind load balancers, which can only rebalance new connections.
  rpc::ServerOptions server_options_{.listen = kDefaultAddress,
                                     .max_connection_age = std::chrono::minutes(5)};
  HttpFlags http_{server_options_};
  OperationsFlags operations_{server_options_};
};

}  // namespace

void AddBrokerCommand(Command& program) {
  program.AddSubcommand("broker", std::make_unique<BrokerCommand>());
}

}  // namespace fieldstone::cli
