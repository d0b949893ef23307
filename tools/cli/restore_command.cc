#include <chrono>
#include <filesystem>
#include <limits>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/status_macros.h"
#include "tools/backup/repository.h"
#include "tools/backup/restore.h"
#include "tools/cli/byte_progress.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/copy_printer.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

class RestoreCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Restore a backup into a data directory or a running server",
        R"(Verifies and restores the newest generation in SOURCE, a directory on this machine.
With --data the shards' files are copied, which is quick. A server of any size is
sent the settings and documents, as by `copy`. Without --overwrite, nothing that
is there already is changed or lost.

Examples:
  fieldstone restore ./backups --data ./data
  fieldstone restore ./backups --server new:7700 --generation 12)");
    command.AddOperands("SOURCE", operands_);
    connection_.DeclareFlags(command, AccessMode::kCreate);
    command.AddOption("--generation", "N",
                      BindInteger(generation_, 1, std::numeric_limits<int>::max()),
                      "The generation to restore (default the newest)");
    command.AddSwitch("--overwrite", overwrite_,
                      "Replace the whole index in --data, or at a server\n"
                      "the collections that are restored");
    command.AddRepeatedOption(
        "--collection", "NAME",
        [this](const std::string& text) { return BindText(names_.emplace_back())(text); },
        "Restore only this collection to a server; may be repeated");
    command.AddOption("--scratch", "DIR", BindPath(scratch_directory_),
                      "Where to unpack the backup for a server\n(default $TMPDIR, or /tmp)");
  }

  absl::Status Run() override {
    if (operands_.size() != 1 || operands_[0].empty()) {
      return UsageError("give SOURCE, the one directory that `fieldstone backup` wrote to");
    }
    RETURN_IF_ERROR(connection_.CheckUsage());
    if (connection_.is_embedded() && !names_.empty()) {
      return UsageError("--collection needs a server: a data directory is restored whole");
    }
    ASSIGN_OR_RETURN(const auto repository,
                     backup::Repository::Open(operands_[0], backup::Repository::Access::kRead));
    ASSIGN_OR_RETURN(const backup::Generation generation, repository.ReadGeneration(generation_));
    PrintToStderr(absl::StrCat("Restoring generation ", generation.number(), ", begun at ",
                               generation.begin_time(), "."));
    CopyPrinter printer;
    backup::RestoreOptions options{.deployment = connection_.deployment_options(),
                                   .scratch_directory = scratch_directory_,
                                   .overwrite = overwrite_,
                                   .collections = {names_.begin(), names_.end()},
                                   .retry = printer.MakeRetryPolicy(),
                                   .on_unpack_progress = ByteProgress("Unpacked")};
    if (connection_.is_embedded())
      return RestoreToDirectoryAndPrint(repository, generation, options, printer);

    ASSIGN_OR_RETURN(const std::shared_ptr<Client> server, connection_.Connect());
    std::error_code error;
    if (scratch_directory_.empty())
      options.scratch_directory = std::filesystem::temp_directory_path(error);
    if (error) return UsageError("$TMPDIR is not a directory: give --scratch DIR");
    return backup::RestoreToServer(repository, generation, *server, options, printer);
  }

 private:
  static absl::Status RestoreToDirectoryAndPrint(const backup::Repository& repository,
                                                 const backup::Generation& generation,
                                                 const backup::RestoreOptions& options,
                                                 CopyPrinter& printer) {
    const auto start = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(const v1::GetStatusResponse restored,
                     backup::RestoreToDirectory(repository, generation, options, printer));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    PrintLine(absl::StrFormat(
        "Restored and verified in %.2f s: %s and %s on %s in %s.", elapsed.count(),
        FormatCount(restored.collections_size(), "collection"),
        FormatCount(restored.documents(), "document"), FormatCount(restored.shards_size(), "shard"),
        ToPrintable(options.deployment.directory)));
    return absl::OkStatus();
  }

  ConnectionFlags connection_;
  std::vector<std::string> operands_;
  std::vector<std::string> names_;
  std::string scratch_directory_;
  int generation_ = 0;
  bool overwrite_ = false;
};

}  // namespace

void AddRestoreCommand(Command& program) {
  program.AddSubcommand("restore", std::make_unique<RestoreCommand>());
}

}  // namespace fieldstone::cli
