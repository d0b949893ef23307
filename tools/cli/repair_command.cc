#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/storage_flags.h"
#include "tools/cli/subcommands.h"
#include "tools/embedded/orphan_export.h"
#include "tools/embedded/repair.h"

namespace fieldstone::cli {
namespace {

namespace fs = std::filesystem;

class RepairPrinter final : public embedded::RepairListener {
 public:
  void OnLossAccepted(const fs::path& shard_directory, const std::string& loss) override {
    PrintLine(
        ToPrintable(absl::StrCat(shard_directory.string(), ": ", loss, ". The loss is accepted.")));
  }
  void OnNoRecordedLoss(const fs::path& shard_directory) override {
    PrintLine(ToPrintable(shard_directory.string()) +
              " has no record of a loss. Any later writes that its peers know of are accepted as "
              "lost.");
  }
  void OnNoLostWrites() override { PrintLine("No shard has lost writes."); }
  void OnCollectionKept(const std::string& name, double document_count) override {
    PrintLine(absl::StrCat("Kept ", FormatCount(document_count, "document"), " in '", name, "'."));
  }
};

class RepairCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Accept that a shard has lost writes, so that it serves again",
        R"(For a shard that is down because its directory was replaced by an older copy, or
its write-ahead log is damaged. Stop its server first. The writes stay lost, so
index them again afterwards. In an index, only shards that lost writes change.

Examples:
  fieldstone repair --data ./data
  fieldstone repair --data ./shard-2 --export-orphans ./recovered)");
    command.AddOption("--data", "DIR", BindPath(storage_.directory),
                      "The directory of one shard, or of a whole index (required)");
    command.AddOption("--export-orphans", "DIR", BindPath(export_directory_),
                      "Repair nothing, but write the documents of collections\n"
                      "that the catalog omits to JSON Lines files in DIR");
    command.AddSwitch("--discard-orphans", discard_orphans_,
                      "Repair nothing, but erase those documents, after any export");
    DeclareTuningFlags(command, storage_);
  }

  absl::Status Run() override {
    if (storage_.directory.empty()) return UsageError("give --data DIR, the directory to repair");
    const bool only_orphans = !export_directory_.empty() || discard_orphans_;
    if (!only_orphans) {
      RepairPrinter printer;
      RETURN_IF_ERROR(embedded::RepairDirectory(storage_, printer));
    }
    const auto print_no_orphans = [&](const fs::path& shard_directory) {
      if (only_orphans)
        PrintLine(ToPrintable(shard_directory.string()) + " has no orphaned collections.");
    };
    return embedded::ProcessOrphans(
        storage_, {.export_directory = export_directory_,
                   .discard = discard_orphans_,
                   .on_orphan = std::bind_front(&RepairCommand::PrintOrphan, this),
                   .on_no_orphans = print_no_orphans});
  }

 private:
  void PrintOrphan(const embedded::OrphanReport& orphan) const {
    std::string outcome = discard_orphans_ ? "discarded" : "not searched; see --export-orphans";
    if (!orphan.export_path.empty())
      outcome = "written to " + ToPrintable(orphan.export_path.string());
    PrintLine(absl::StrCat(ToPrintable(orphan.shard_directory.string()), " has ",
                           FormatCount(static_cast<double>(orphan.document_count), "document"),
                           " of the orphaned collection '", orphan.collection, "': ", outcome,
                           "."));
  }

  embedded::StorageOptions storage_;
  std::string export_directory_;
  bool discard_orphans_ = false;
};

}  // namespace

void AddRepairCommand(Command& program) {
  program.AddSubcommand("repair", std::make_unique<RepairCommand>());
}

}  // namespace fieldstone::cli
