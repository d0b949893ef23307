#include "broker/reindex/reshard.h"

#include <chrono>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "broker/catalog/catalog_poller.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/document_progress.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

// Long enough for a failover, a broker's restart, or new shards to start.
constexpr std::chrono::seconds kRetryTimeout{30};

class ReshardCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Move every collection onto another number of shards",
        R"(Copies one collection at a time, and switches each atomically. A server continues to
serve searches and writes. If it is interrupted, run it again: finished collections
are skipped.

`serve` and --data create the missing shards. In a cluster, first start the new
shards and add them to every broker's cluster file. After reducing the count, the
last shards can be removed from the file and stopped.

Example:
  fieldstone reshard --shards 8)");
    connection_.DeclareFlags(command, AccessMode::kReindex);
    command.AddOption("--shards", "N", BindInteger(shards_, 1, kMaxShards),
                      "The new number of shards");
    command.AddSwitch("--cancel", cancel_,
                      "Stop a resharding, or clean up after an interrupted one");
  }

  absl::Status Run() override {
    if (cancel_ == (shards_ != 0)) return UsageError("give either --shards N or --cancel");
    const auto start = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    ASSIGN_OR_RETURN(const v1::GetStatusResponse before,
                     Retrying(MakeWriteRetryPolicy(), [&] { return client->GetStatus({}); }));
    RETURN_IF_ERROR(ReshardWithRetries(*client));
    if (cancel_) {
      PrintLine("No collection is being resharded.");
      return absl::OkStatus();
    }
    // Let every broker poll the new catalog before the operator stops the removed shards.
    if (shards_ < before.shards_size() && !connection_.is_embedded()) {
      std::this_thread::sleep_for(2 * broker::kCatalogPollInterval);
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    PrintLine(absl::StrFormat("Resharded in %.2f s: every collection is on %s.", elapsed.count(),
                              FormatCount(shards_, "shard")));
    for (int shard = shards_; shard < before.shards_size(); ++shard) {
      PrintLine(ToPrintable(before.shards(shard).name()) + " is no longer used.");
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReshardWithRetries(Client& client) const {
    v1::ReindexCollectionRequest request;
    request.set_name(broker::kWholeDeployment);
    request.set_shard_count(shards_);
    request.set_cancel(cancel_);
    DocumentProgress progress;
    Backoff backoff({.timeout = kRetryTimeout, .on_outage = [&](const absl::Status& failure) {
                       progress.PrintMessage(absl::StrCat("fieldstone: retrying for ",
                                                          kRetryTimeout.count(),
                                                          " s: ", failure.message()));
                     }});
    const auto on_progress = [&](const v1::ReindexCollectionResponse& report) {
      if (report.copied_documents() > 0 || report.has_collection()) backoff.Reset();
      progress.Update(report.copied_documents(), report.total_documents());
      if (report.has_collection()) {
        progress.PrintMessage(absl::StrCat("'", report.collection().name(), "' is on ",
                                           FormatCount(shards_, "shard"), "."));
      }
      return absl::OkStatus();
    };
    absl::Status status;
    do {
      status = client.ReindexCollection(request, on_progress);
      if (absl::IsCancelled(status)) status = absl::UnavailableError("the server was stopped");
    } while (backoff.ShouldRetry(status));
    return status;
  }

  ConnectionFlags connection_;
  int shards_ = 0;
  bool cancel_ = false;
};

}  // namespace

void AddReshardCommand(Command& program) {
  program.AddSubcommand("reshard", std::make_unique<ReshardCommand>());
}

}  // namespace fieldstone::cli
