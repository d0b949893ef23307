#include "absl/strings/str_cat.h"
#include "common/api/list_collections.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

class CheckCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Verify a collection's index against its stored documents",
        R"(Reads everything, while a server continues to serve searches and writes. Each
problem is printed with its location, and the exit status is then 1.

Example:
  fieldstone check --data ./data || fieldstone check --data ./data --rebuild)");
    connection_.DeclareFlags(command, AccessMode::kRead);
    command.AddOption("--collection", "NAME", BindText(collection_),
                      "Check only this collection (default all)");
    command.AddSwitch("--rebuild", rebuild_, "First rebuild the index from the documents");
    command.AddSwitch("--json", json_, "Print each collection's response as JSON");
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    if (!collection_.empty()) return CheckAndPrint(*client, collection_);
    const auto list = [&] { return ListAllCollections(*client); };
    ASSIGN_OR_RETURN(const v1::ListCollectionsResponse all,
                     rebuild_ ? Retrying(MakeWriteRetryPolicy(), list) : list());
    absl::Status status;
    for (const v1::Collection& collection : all.collections())
      status.Update(CheckAndPrint(*client, collection.name()));
    return status;
  }

 private:
  // Retries a refresh instead of the rebuild, which the available shards would repeat on each
  // attempt.
  static absl::Status WaitForShards(Client& client, const std::string& name) {
    v1::RefreshCollectionRequest request;
    request.set_name(name);
    const absl::Status status = Retrying(MakeWriteRetryPolicy(), [&] {
                                  return client.RefreshCollection(request);
                                }).status();
    // Any other error may be caused by the corruption that the rebuild is to repair.
    return absl::IsUnavailable(status) ? status : absl::OkStatus();
  }

  absl::Status CheckAndPrint(Client& client, const std::string& name) const {
    if (rebuild_) RETURN_IF_ERROR(WaitForShards(client, name));
    v1::CheckCollectionRequest request;
    request.set_name(name);
    request.set_rebuild(rebuild_);
    ASSIGN_OR_RETURN(const v1::CheckCollectionResponse report, client.CheckCollection(request));
    if (json_) {
      RETURN_IF_ERROR(PrintJson(report));
    } else if (report.problems().empty()) {
      PrintLine(absl::StrCat("'", name, rebuild_ ? "' is rebuilt and sound: " : "' is sound: ",
                             FormatCount(report.documents(), "document"), " checked."));
    } else {
      for (const std::string& problem : report.problems()) PrintLine(ToPrintable(problem));
    }
    if (report.problems().empty()) return absl::OkStatus();
    return absl::DataLossError(absl::StrCat(
        "'", name, "' has ", FormatCount(report.problems_size(), "problem"),
        report.rebuild_would_mend()
            ? ": its documents are intact, so run `fieldstone check --rebuild`"
            : ", not all of which a rebuild would repair: if only its ids are damaged, "
              "run `fieldstone reindex`; otherwise restore it from a copy, or index "
              "the sources into a new collection"));
  }

  ConnectionFlags connection_;
  std::string collection_;
  bool rebuild_ = false;
  bool json_ = false;
};

}  // namespace

void AddCheckCommand(Command& program) {
  program.AddSubcommand("check", std::make_unique<CheckCommand>());
}

}  // namespace fieldstone::cli
