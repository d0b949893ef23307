#include <chrono>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "broker/server/broker.h"
#include "broker/server/cluster_backup_client.h"
#include "common/base/status_macros.h"
#include "tools/backup/backup_job.h"
#include "tools/backup/repository.h"
#include "tools/backup/retention.h"
#include "tools/backup/verify.h"
#include "tools/cli/byte_progress.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

using backup::Generation;
using backup::Repository;

constexpr int kMaxGeneration = std::numeric_limits<int>::max();

std::string FormatByteCount(uint64_t bytes) { return FormatBytes(static_cast<double>(bytes)); }

absl::Status PrintGenerations(const Repository& repository, const std::vector<int>& numbers,
                              bool json) {
  std::vector<std::vector<std::string>> rows = {
      {"GENERATION", "BEGAN", "SHARDS", "SIZE", "SENT", "COLLECTIONS"}};
  absl::Status status;
  for (const int number : numbers) {
    const absl::StatusOr<Generation> generation = repository.ReadGeneration(number);
    status.Update(generation.status());
    if (!generation.ok()) continue;
    if (json) RETURN_IF_ERROR(PrintJson(*generation));
    rows.push_back({absl::StrCat(number), generation->begin_time(),
                    absl::StrCat(generation->shards_size()),
                    FormatByteCount(backup::GetTotalBytes(*generation)),
                    FormatByteCount(generation->sent_bytes()),
                    absl::StrJoin(generation->collections(), ", ")});
  }
  if (!json && rows.size() > 1) PrintTable("rlrrrl", std::move(rows));
  return status;
}

backup::VerifyListener MakeVerifyPrinter() {
  const auto print_result = [](int number, bool is_intact) {
    PrintLine(absl::StrCat("Generation ", number, is_intact ? " is whole." : " is damaged."));
  };
  return {.on_progress = ByteProgress("Verified"),
          .on_damage = PrintToStderr,
          .on_generation_verified = print_result};
}

class BackupCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Back up every shard into a directory, while it serves",
        R"(Adds a generation to DEST, a directory on this machine. It holds every write that
was acknowledged before the command began. Only files that DEST lacks are sent,
and all are verified. --list, --verify and --prune need no server.

Examples:
  fieldstone backup ./backups --keep 7
  fieldstone backup ./backups --data ./data
  fieldstone backup ./backups --verify)");
    command.AddOperands("DEST", operands_);
    connection_.DeclareFlags(command, AccessMode::kRead);
    command.AddOption("--keep", "N", BindInteger(keep_count_, 1, kMaxGeneration),
                      "Afterwards remove all but the deployment's newest N\ngenerations");
    command.AddSwitch("--list", list_, "Only list the generations");
    command.AddSwitch("--verify", verify_, "Only verify every file of the generations in DEST");
    command.AddSwitch("--prune", prune_,
                      "Only apply --keep, counting the generations\nof every deployment");
    command.AddOption("--generation", "N", BindInteger(generation_, 1, kMaxGeneration),
                      "List or verify only this generation");
    command.AddSwitch("--json", json_, "Print the manifest of each one taken or listed, on a line");
  }

  absl::Status Run() override {
    RETURN_IF_ERROR(CheckUsage());
    if (list_ || verify_) return ListOrVerify();
    if (prune_) return Prune();
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    if (!connection_.is_embedded()) return CreateAndPrint(dynamic_cast<BackupClient&>(*client));
    broker::ClusterBackupClient backup_client(dynamic_cast<broker::Broker&>(*client).cluster());
    return CreateAndPrint(backup_client);
  }

 private:
  absl::Status CheckUsage() const {
    if (operands_.size() != 1 || operands_[0].empty()) {
      return UsageError("give DEST, the one directory that the backups are kept in");
    }
    const bool is_read_only = list_ || verify_;
    if ((list_ && verify_) || (is_read_only && prune_)) {
      return UsageError("give only one of --list, --verify and --prune");
    }
    if (prune_ && keep_count_ == 0) return UsageError("--prune needs --keep N");
    if (is_read_only && keep_count_ != 0)
      return UsageError("--keep does not go with --list or --verify");
    if (!is_read_only && generation_ != 0)
      return UsageError("--generation needs --list or --verify");
    if (json_ && (verify_ || prune_)) {
      return UsageError("--json does not go with --verify or --prune");
    }
    return absl::OkStatus();
  }

  absl::Status ListOrVerify() const {
    ASSIGN_OR_RETURN(const Repository repository,
                     Repository::Open(operands_[0], Repository::Access::kRead));
    ASSIGN_OR_RETURN(std::vector<int> numbers, repository.ListGenerationNumbers());
    if (numbers.empty()) return repository.ReadGeneration(generation_).status();
    if (generation_ != 0) numbers = {generation_};
    return list_ ? PrintGenerations(repository, numbers, json_)
                 : backup::VerifyGenerations(repository, numbers, MakeVerifyPrinter());
  }

  absl::Status Prune() const {
    ASSIGN_OR_RETURN(const Repository repository,
                     Repository::Open(operands_[0], Repository::Access::kModify));
    ASSIGN_OR_RETURN(const Repository::PruneResult result,
                     backup::PruneAllDeployments(repository, keep_count_, MakeVerifyPrinter()));
    PrintPruneResult(result);
    return absl::OkStatus();
  }

  absl::Status CreateAndPrint(BackupClient& source) const {
    const auto start = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(const Repository repository,
                     Repository::Open(operands_[0], Repository::Access::kCreate));
    const backup::BackupOptions options = {.retry = MakeWriteRetryPolicy(),
                                           .on_progress = ByteProgress("Backed up"),
                                           .on_warning = PrintWarning};
    ASSIGN_OR_RETURN(const Generation generation,
                     backup::CreateBackup(source, repository, options));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (json_) {
      RETURN_IF_ERROR(PrintJson(generation));
    } else {
      PrintLine(absl::StrFormat(
          "Generation %d is stored and verified, in %.2f s: %s on %s, %s, of which %s was sent.",
          generation.number(), elapsed.count(),
          FormatCount(generation.collections_size(), "collection"),
          FormatCount(generation.shards_size(), "shard"),
          FormatByteCount(backup::GetTotalBytes(generation)),
          FormatByteCount(generation.sent_bytes())));
    }
    if (keep_count_ == 0) {
      backup::RemoveUnreferencedFiles(repository);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const Repository::PruneResult result,
                     backup::PruneAfterBackup(repository, keep_count_, generation));
    PrintPruneResult(result);
    return absl::OkStatus();
  }

  void PrintPruneResult(const Repository::PruneResult& result) const {
    const auto print = json_ ? PrintToStderr : PrintLine;
    print(absl::StrCat("Removed ", FormatCount(result.removed_generation_count, "generation"),
                       " and ", FormatByteCount(result.removed_bytes), "."));
    if (result.foreign_generation_count > 0) {
      print(absl::StrCat("Kept ", FormatCount(result.foreign_generation_count, "generation"),
                         " of another deployment, which only --prune removes."));
    }
  }

  ConnectionFlags connection_;
  std::vector<std::string> operands_;
  int keep_count_ = 0;
  int generation_ = 0;
  bool list_ = false;
  bool verify_ = false;
  bool prune_ = false;
  bool json_ = false;
};

}  // namespace

void AddBackupCommand(Command& program) {
  program.AddSubcommand("backup", std::make_unique<BackupCommand>());
}

}  // namespace fieldstone::cli
