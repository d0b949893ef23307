#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

const char* GetHealthName(v1::ReplicaHealth health) {
  switch (health) {
    case v1::REPLICA_HEALTH_SERVING:
      return "serving";
    case v1::REPLICA_HEALTH_LAGGING:
      return "lagging";
    case v1::REPLICA_HEALTH_REBUILDING:
      return "rebuilding";
    default:
      return "unreachable";
  }
}

// `disk_bytes` is zero for an API key that is limited to collections.
std::string FormatDiskBytes(double disk_bytes) {
  return disk_bytes > 0 ? FormatBytes(disk_bytes) : "-";
}

void PrintReplicas(const v1::GetStatusResponse& status) {
  std::vector<std::vector<std::string>> rows = {
      {"SHARD", "REPLICA", "HEALTH", "ROLE", "DOCUMENTS", "LAG", "RECORDS BEHIND", "DISK"}};
  for (int shard = 0; shard < status.shards_size(); ++shard) {
    for (const v1::ReplicaStatus& replica : status.shards(shard).replicas()) {
      std::vector<std::string>& row = rows.emplace_back();
      row = {absl::StrCat(shard), replica.address(), GetHealthName(replica.health())};
      if (!replica.has_documents()) continue;
      row.insert(
          row.end(),
          {replica.writer() ? "writer" : "follower", FormatCount(replica.documents()),
           replica.has_lag_seconds() ? absl::StrFormat("%.1f s", replica.lag_seconds()) : "unknown",
           FormatCount(replica.lag_records()), FormatDiskBytes(replica.disk_bytes())});
    }
  }
  if (rows.size() == 1) return;
  Print("\n");
  PrintTable("llllrrrr", std::move(rows));
}

void PrintTables(const v1::GetStatusResponse& status) {
  PrintLine(absl::StrCat(FormatCount(status.documents(), "document"), " in ",
                         FormatCount(status.collections_size(), "collection"), " on ",
                         FormatCount(status.shards_size(), "shard"), "\n"));
  if (!status.collections().empty()) {
    std::vector<std::vector<std::string>> rows = {{"COLLECTION", "DOCUMENTS"}};
    for (const v1::CollectionStatus& collection : status.collections()) {
      rows.push_back({collection.name(), FormatCount(collection.documents())});
    }
    PrintTable("lr", std::move(rows));
    Print("\n");
  }
  std::vector<std::vector<std::string>> rows = {
      {"SHARD", "STATE", "DOCUMENTS", "SEGMENTS", "DISK"}};
  for (const v1::ShardStatus& shard : status.shards()) {
    if (shard.error().empty()) {
      rows.push_back({shard.name(), shard.write_error().empty() ? "up" : "read-only",
                      FormatCount(shard.documents()), FormatCount(shard.segments()),
                      FormatDiskBytes(shard.disk_bytes())});
    } else {
      rows.push_back({shard.name(), "down"});
    }
  }
  for (const std::string& spare : status.spares()) rows.push_back({spare, "spare"});
  PrintTable("llrrr", std::move(rows));
  PrintReplicas(status);
}

class StatusCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Count documents, and show the state of each shard and replica",
        R"(The exit status is 1 if any shard is down or refuses writes. A replicated
shard is up while any of its replicas can be searched.

Example:
  fieldstone status --json | jq .documents)");
    connection_.DeclareFlags(command, AccessMode::kRead);
    command.AddOption("--collection", "NAME", BindText(collection_),
                      "Count only this collection (default all)");
    command.AddSwitch("--json", json_, "Print the response as JSON");
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    v1::GetStatusRequest request;
    request.set_collection(collection_);
    ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client->GetStatus(request));
    if (json_) {
      RETURN_IF_ERROR(PrintJson(status));
    } else {
      PrintTables(status);
    }
    RETURN_IF_ERROR(FlushOutput());

    int down_shard_count = 0;
    absl::Status write_status;
    for (const v1::ShardStatus& shard : status.shards()) {
      if (shard.stale_segments() > 0) {
        PrintWarning(absl::StrCat(shard.name(),
                                  ": bounds for a new serving profile are still to be built in ",
                                  FormatCount(shard.stale_segments(), "segment")));
      }
      if (!shard.write_error().empty()) {
        PrintWarning(absl::StrCat(shard.name(), ": ", shard.write_error()));
        write_status = absl::FailedPreconditionError("not every shard accepts writes");
      }
      if (!shard.error().empty()) {
        ++down_shard_count;
        PrintWarning(shard.error());
        continue;
      }
      for (const v1::ReplicaStatus& replica : shard.replicas()) {
        if (replica.error().empty() || replica.error() == shard.write_error()) continue;
        PrintWarning(
            absl::StrCat(shard.name(), ": replica ", replica.address(), ": ", replica.error()));
      }
    }
    if (down_shard_count == 0) return write_status;
    return absl::UnavailableError("the counts leave out " + FormatCount(down_shard_count, "shard"));
  }

 private:
  ConnectionFlags connection_;
  std::string collection_;
  bool json_ = false;
};

}  // namespace

void AddStatusCommand(Command& program) {
  program.AddSubcommand("status", std::make_unique<StatusCommand>());
}

}  // namespace fieldstone::cli
