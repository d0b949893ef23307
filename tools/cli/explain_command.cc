#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/explanation_table.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/query_flags.h"
#include "tools/cli/search_report.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

class ExplainCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Show how one document scores for a query, or why it does not match",
                           R"(`fieldstone search --explain` does the same for each hit.

Examples:
  fieldstone explain --data ./data wal-intro write ahead log
  fieldstone explain --set title.weight=8 -- wal-intro +log -replication)");
    command.AddOperands("ID QUERY...", operands_);
    connection_.DeclareFlags(command, AccessMode::kRead);
    connection_.DeclareCollection(command);
    flags_.DeclarePlain(command);
    flags_.DeclareScoring(command);
    command.AddSwitch("--json", json_, "Print the response as JSON");
  }

  absl::Status Run() override {
    if (operands_.size() < 2) return UsageError("give a document's id, and then a query");
    RETURN_IF_ERROR(CheckUtf8(operands_));
    v1::ExplainRequest request;
    request.set_id(operands_.front());
    ASSIGN_OR_RETURN(*request.mutable_search(), flags_.MakeRequest(connection_.collection()));
    request.mutable_search()->set_query(absl::StrJoin(operands_.begin() + 1, operands_.end(), " "));
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    ASSIGN_OR_RETURN(
        const v1::ExplainResponse response,
        client->Explain(request, flags_.timeout().value_or(QueryFlags::kDefaultTimeout)));
    ShardWarnings().WarnAbout(response);
    if (json_) return PrintJson(response);

    const v1::Explanation& explanation = response.explanation();
    PrintLine(ToPrintable(absl::StrCat(
        "'", request.id(), "' ", explanation.mismatch().empty() ? "matches" : "does not match: ",
        explanation.mismatch(), ".")));
    PrintLine(ToPrintable(absl::StrCat(FormatCount(explanation.documents(), "document"), "; ",
                                       FormatProfileSummary(explanation.profile()))));
    PrintLine("");
    PrintExplanation(explanation);
    return absl::OkStatus();
  }

 private:
  ConnectionFlags connection_;
  QueryFlags flags_;
  std::vector<std::string> operands_;
  bool json_ = false;
};

}  // namespace

void AddExplainCommand(Command& program) {
  program.AddSubcommand("explain", std::make_unique<ExplainCommand>());
}

}  // namespace fieldstone::cli
