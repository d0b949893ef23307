#include <string>
#include <vector>

#include "clients/cpp/grpc_client.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/copy_printer.h"
#include "tools/cli/credential_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/subcommands.h"
#include "tools/copy/collection_copier.h"

namespace fieldstone::cli {
namespace {

class CopyCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Copy collections to another deployment, and verify them",
        R"(Copies schemas, profiles, synonyms, aliases and documents from --server or --data,
and then reads both ends to compare them. Run it again to resume: it sends only
what is missing, and refuses if the destination may have deleted that. Writes made
meanwhile may not be copied; the comparison finds those, and the exit status is
then 1. So stop the writers for the last run.

Examples:
  fieldstone copy --server old:7700 --to new:7700
  fieldstone copy --data ./data --to new:7700 --overwrite)");
    source_.DeclareFlags(command, AccessMode::kRead);
    command.AddOption("--to", "HOST:PORT", BindServerAddress(destination_),
                      "The server to copy to (required)");
    destination_credentials_.DeclareFlags(command);
    command.AddRepeatedOption(
        "--collection", "NAME",
        [this](const std::string& text) { return BindText(names_.emplace_back())(text); },
        "Copy only this collection; may be repeated");
    command.AddSwitch("--overwrite", overwrite_,
                      "In the collections copied, replace or delete whatever\n"
                      "differs from the source, and restore deleted documents");
  }

  absl::Status Run() override {
    if (destination_.empty()) return UsageError("give --to HOST:PORT, the server to copy to");
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> source, source_.Connect());
    ASSIGN_OR_RETURN(const auto credentials,
                     destination_credentials_.LoadCredentials(destination_));
    ASSIGN_OR_RETURN(const auto destination, MakeGrpcClient(destination_, credentials));
    CopyPrinter printer;
    return copy::CopyCollections(*source, *destination,
                                 {.collections = {names_.begin(), names_.end()},
                                  .overwrite = overwrite_,
                                  .retry = printer.MakeRetryPolicy()},
                                 printer);
  }

 private:
  ConnectionFlags source_;
  std::string destination_;
  CredentialFlags destination_credentials_{"to-"};
  std::vector<std::string> names_;
  bool overwrite_ = false;
};

}  // namespace

void AddCopyCommand(Command& program) {
  program.AddSubcommand("copy", std::make_unique<CopyCommand>());
}

}  // namespace fieldstone::cli
