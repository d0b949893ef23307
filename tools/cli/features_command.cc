#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "indexer/formats/request_files.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/judgment_flags.h"
#include "tools/cli/output.h"
#include "tools/cli/query_flags.h"
#include "tools/cli/search_report.h"
#include "tools/cli/subcommands.h"
#include "tools/relevance/evaluation.h"
#include "tools/relevance/judgments.h"
#include "tools/relevance/letor.h"

namespace fieldstone::cli {
namespace {

using relevance::JudgedQuery;

class FeaturesCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Print features for learning to rank, as a LETOR file",
                           R"(The first line names the features. Each of the others is one hit:
  GRADE qid:NUMBER 1:VALUE 2:VALUE ... # QUERY-ID DOCUMENT-ID
Without judgments, every grade is 0.

Example:
  fieldstone features --queries topics.tsv --qrels qrels.txt > train.letor)");
    connection_.DeclareFlags(command, AccessMode::kRead);
    connection_.DeclareCollection(command);
    judgments_.DeclareFlags(command);
    command.AddOption("--k", "N", BindInteger(k_, 1, kMaxHits),
                      "Maximum hits per query (default 100)");
    command.AddSwitch("--with-judged", with_judged_, "Add the judged documents that are not hits");
    command.AddSwitch("--operators", operators_, "Parse +, -, quotes and field: in queries");
    flags_.DeclareScoring(command);
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(const std::vector<JudgedQuery> queries, LoadQueries());
    v1::ExtractFeaturesRequest request;
    ASSIGN_OR_RETURN(*request.mutable_search(), flags_.MakeRequest(connection_.collection()));
    request.mutable_search()->set_page_size(k_);
    request.mutable_search()->set_plain(!operators_);
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());

    ShardWarnings warnings;
    for (size_t number = 1; number <= queries.size() && IsOutputOpen(); ++number) {
      const JudgedQuery& query = queries[number - 1];
      request.mutable_search()->set_query(query.text);
      request.clear_ids();
      if (with_judged_) relevance::AddJudgedIds(query, request);
      const absl::StatusOr<v1::ExtractFeaturesResponse> features =
          client->ExtractFeatures(request, flags_.timeout().value_or(QueryFlags::kDefaultTimeout));
      if (!features.ok()) return relevance::AnnotateWithQueryId(query.id, features.status());
      warnings.WarnAbout(*features);
      if (number == 1) Print(relevance::FormatLetorHeader(*features));
      Print(relevance::FormatLetorLines(number, query, *features));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::vector<JudgedQuery>> LoadQueries() const {
    const std::string& file = judgments_.files().queries;
    if (!judgments_.files().qrels.empty() || !judgments_.files().known_items.empty()) {
      ASSIGN_OR_RETURN(relevance::JudgmentSet judgments, judgments_.Read());
      return std::move(judgments.queries);
    }
    if (file.empty()) return UsageError("give --queries FILE or --known-items FILE");
    if (with_judged_) return UsageError("--with-judged needs --qrels FILE");
    ASSIGN_OR_RETURN(const std::vector<indexer::NamedQuery> named, indexer::ReadQueries(file));
    if (named.empty()) PrintWarning(file + " holds no queries");
    std::vector<JudgedQuery> queries;
    queries.reserve(named.size());
    for (const auto& [id, text] : named) queries.push_back({.id = id, .text = text});
    return queries;
  }

  ConnectionFlags connection_;
  QueryFlags flags_;
  JudgmentFlags judgments_;
  int k_ = 100;
  bool with_judged_ = false;
  bool operators_ = false;
};

}  // namespace

void AddFeaturesCommand(Command& program) {
  program.AddSubcommand("features", std::make_unique<FeaturesCommand>());
}

}  // namespace fieldstone::cli
