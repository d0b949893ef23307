#include "absl/strings/str_cat.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "common/shard_api/wire_conversion.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/external_version_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

class UpdateCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Change some keys of one document",
        R"(The keys of the JSON replace the document's, null removes one, and objects are
merged. For many documents, use `fieldstone index --update`.

Example:
  fieldstone update pagerank '{"year": 1998, "draft": null}' --if-version 17)");
    command.AddOperands("ID JSON", operands_);
    connection_.DeclareFlags(command, AccessMode::kWrite);
    connection_.DeclareCollection(command);
    command.AddOption("--if-version", "N", BindVersion(if_version_),
                      "Fail unless it has this version, as `get --json` shows");
    external_version_.DeclareFlags(command);
  }

  absl::Status Run() override {
    if (operands_.size() != 2 || operands_[0].empty())
      return UsageError("give a document id, and then a JSON object");
    RETURN_IF_ERROR(CheckUtf8(operands_));
    RETURN_IF_ERROR(external_version_.CheckUsage());
    v1::UpdateDocumentsRequest request;
    request.set_collection(connection_.collection());
    request.set_wait_until_searchable(true);
    request.set_request_id(GenerateRandomName());
    v1::Document& document = *request.add_documents();
    document.set_id(operands_[0]);
    document.set_json(operands_[1]);
    if (if_version_) document.set_if_version(*if_version_);
    if (const std::optional<uint64_t>& version = external_version_.version())
      document.set_external_version(*version);
    document.set_version_type(external_version_.type());
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    ASSIGN_OR_RETURN(
        const v1::UpdateDocumentsResponse response,
        Retrying(MakeWriteRetryPolicy(), [&] { return client->UpdateDocuments(request); }));
    for (const v1::WriteResult& result : response.results()) {
      if (result.has_error()) return UnpackError(result.error());
      PrintLine(absl::StrCat("Updated '", ToPrintable(result.id()), "' to version ",
                             result.version(), "."));
    }
    return absl::OkStatus();
  }

 private:
  ConnectionFlags connection_;
  std::vector<std::string> operands_;
  std::optional<uint64_t> if_version_;
  ExternalVersionFlags external_version_;
};

}  // namespace

void AddUpdateCommand(Command& program) {
  program.AddSubcommand("update", std::make_unique<UpdateCommand>());
}

}  // namespace fieldstone::cli
