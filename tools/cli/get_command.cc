#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

class GetCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Print a stored document",
                           R"(The exit status is 1 if there is no such document.

Example:
  fieldstone get --data ./data pagerank | jq .title)");
    command.AddOperands("ID", ids_);
    connection_.DeclareFlags(command, AccessMode::kRead);
    connection_.DeclareCollection(command);
    command.AddSwitch("--json", json_, "Print the whole response, with the document's version");
  }

  absl::Status Run() override {
    if (ids_.size() != 1) return UsageError("give one document id");
    RETURN_IF_ERROR(CheckUtf8(ids_));
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    v1::GetDocumentRequest request;
    request.set_collection(connection_.collection());
    request.set_id(ids_[0]);
    request.set_view(v1::DOCUMENT_VIEW_JSON);
    ASSIGN_OR_RETURN(const v1::GetDocumentResponse response, client->GetDocument(request));
    if (json_) return PrintJson(response);
    PrintLine(response.document().json());
    return absl::OkStatus();
  }

 private:
  ConnectionFlags connection_;
  std::vector<std::string> ids_;
  bool json_ = false;
};

}  // namespace

void AddGetCommand(Command& program) {
  program.AddSubcommand("get", std::make_unique<GetCommand>());
}

}  // namespace fieldstone::cli
