#include <spdlog/fmt/fmt.h>

#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/api/retry.h"
#include "common/base/status_macros.h"
#include "common/shard_api/wire_conversion.h"
#include "indexer/formats/request_files.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/query_flags.h"
#include "tools/cli/search_report.h"
#include "tools/cli/subcommands.h"
#include "tools/relevance/evaluation.h"
#include "tools/relevance/judgments.h"

namespace fieldstone::cli {
namespace {

using indexer::NamedQuery;

void PrintTrecRun(const std::string& query_id, const v1::SearchResponse& response) {
  int rank = 0;
  for (const v1::Hit& hit : response.hits()) {
    // {} is the shortest form that reads back as the same double.
    Print(fmt::format("{} Q0 {} {} {} fieldstone\n", query_id, relevance::EncodeTrecId(hit.id()),
                      ++rank, hit.score()));
  }
}

void PrintTimings(const v1::SearchTimings& timings) {
  const auto format_time = [](double milliseconds) { return fmt::format("{:.3f}", milliseconds); };
  std::vector<std::vector<std::string>> rows = {{"SHARD", "RANK MS", "FETCH MS", "OWN WORK MS"}};
  for (const v1::ShardTiming& shard : timings.shards()) {
    rows.push_back({shard.shard(), format_time(shard.rank_ms()), format_time(shard.fetch_ms()),
                    format_time(shard.work_ms())});
  }
  PrintLine(absl::StrCat("\nThe search took ", format_time(timings.total_ms()), " ms."));
  PrintTable("lrrr", std::move(rows));
}

class SearchCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Rank documents for a query, or for a file of queries", R"(Query text:
  word            optional, and ranked     +word    required
  "two words"     a required phrase        -word    excluded
  title:word      in one field

Examples:
  fieldstone search --data ./data write ahead log
  fieldstone search --k 3 --json '"foreign key" title:constraints'
  fieldstone search -- vacuum -full
  fieldstone search --explain --set title.weight=8 vacuum
  fieldstone search boots --filter 'price < 80' --facet brand --snippet body
  fieldstone search --all --sort published:desc --count
  fieldstone search --queries topics.tsv --plain --k 1000 --trec > run.txt)");
    command.AddOperands("QUERY...", words_);
    connection_.DeclareFlags(command, AccessMode::kRead);
    connection_.DeclareCollection(command);
    flags_.DeclareFlags(command);
    command.AddOption("--queries", "FILE", BindPath(queries_file_), "Run each line of id<TAB>text");
    command.AddSwitch("--trec", trec_, "With --queries: print a TREC run");
    command.AddSwitch("--json", json_, "Print each response as a line of JSON");
    command.AddSwitch("--documents", documents_, "With --json: include each hit's document");
    command.AddSwitch("--html", html_, "With --json: give snippets as HTML too");
    command.AddSwitch("--timings", timings_, "Show the time that each shard took");
    command.AddSwitch("--all", all_, "Match every document if the query has no word");
    command.AddSwitch("--paginate", paginate_, "Give a token for the next page; needs a server");
    command.AddOption("--page-token", "TOKEN", BindText(page_token_),
                      "Continue the same search from there");
  }

  absl::Status Run() override {
    RETURN_IF_ERROR(CheckUsage());
    ASSIGN_OR_RETURN(const std::vector<NamedQuery> queries, LoadQueries());
    if (queries.empty()) PrintWarning(queries_file_ + " holds no queries");
    ASSIGN_OR_RETURN(v1::SearchRequest request, flags_.MakeRequest(connection_.collection()));
    if (trec_ && request.explain())
      return UsageError("a TREC run cannot include --explain: use --json");
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    if (json_ ? documents_ || !request.keys().empty() : !trec_)
      request.set_view(v1::DOCUMENT_VIEW_JSON);
    for (v1::SnippetRequest& snippet : *request.mutable_snippets()) snippet.set_html(html_);
    request.set_match_all_if_empty(all_);
    request.set_timings(timings_);
    request.set_paginate(paginate_);
    request.set_page_token(page_token_);
    selected_keys_ = !request.keys().empty();

    const auto timeout = flags_.timeout().value_or(QueryFlags::kDefaultTimeout);
    v1::SearchResponse response;
    // Retry if the server is overloaded, but not if it is down.
    const RetryPolicy retry_policy{.timeout = {}, .queue_timeout = timeout};
    const auto search = [&] { return client->Search(request, timeout, response); };
    ShardWarnings warnings;
    for (const NamedQuery& query : queries) {
      if (!IsOutputOpen()) break;
      request.set_query(query.text);
      absl::Status status = Retrying(retry_policy, search);
      if (absl::StrContains(status.message(), DocumentsTooLargeError().message()) && !json_ &&
          !trec_ && !selected_keys_ && request.snippets().empty()) {
        PrintWarning("the hits' documents are too large to fetch, so their titles are not shown");
        request.clear_view();
        status = Retrying(retry_policy, search);
      }
      if (!status.ok()) return relevance::AnnotateWithQueryId(query.id, status);
      warnings.WarnAbout(response);
      RETURN_IF_ERROR(PrintResponse(*client, query, response));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status CheckUsage() const {
    if (queries_file_.empty() ? words_.empty() && !all_ : !words_.empty()) {
      return UsageError("give either a query or --queries FILE, or --all for every document");
    }
    if ((paginate_ || !page_token_.empty()) && connection_.is_embedded()) {
      return UsageError(
          "a page token lasts only as long as its server: run `fieldstone serve`, or raise --k");
    }
    if (trec_ && queries_file_.empty()) return UsageError("--trec needs --queries FILE");
    if (html_ && !json_) return UsageError("--html needs --json");
    if (trec_ && json_) return UsageError("give --trec or --json, not both");
    if (trec_ && documents_) return UsageError("a TREC run cannot include --documents: use --json");
    if (trec_ && timings_) return UsageError("a TREC run cannot include --timings: use --json");
    return CheckUtf8(words_);
  }

  absl::StatusOr<std::vector<NamedQuery>> LoadQueries() const {
    if (!queries_file_.empty()) return indexer::ReadQueries(queries_file_);
    return std::vector{NamedQuery{.text = absl::StrJoin(words_, " ")}};
  }

  absl::Status PrintResponse(Client& client, const NamedQuery& query,
                             const v1::SearchResponse& response) {
    if (json_) return PrintJson(response);
    if (trec_) {
      PrintTrecRun(query.id, response);
      return absl::OkStatus();
    }
    if (!query.id.empty()) PrintLine(ToPrintable(absl::StrCat("# ", query.id, ": ", query.text)));
    if (query.id.empty() && response.hits().empty()) PrintToStderr("No documents match.");
    if (!printer_) printer_.emplace(FetchCaptionSchema(client), selected_keys_);
    printer_->Print(response);
    if (timings_) PrintTimings(response.timings());
    return absl::OkStatus();
  }

  // Falls back to the standard schema on an error, so that the hits are still printed.
  Schema FetchCaptionSchema(Client& client) const {
    v1::GetCollectionRequest request;
    request.set_name(connection_.collection());
    const auto response = client.GetCollection(request).value_or(v1::GetCollectionResponse());
    return Schema::FromProto(response.collection().schema()).value_or(Schema::Standard());
  }

  ConnectionFlags connection_;
  QueryFlags flags_;
  std::vector<std::string> words_;
  std::string queries_file_;
  bool trec_ = false;
  bool json_ = false;
  bool documents_ = false;
  bool html_ = false;
  bool timings_ = false;
  bool all_ = false;
  bool paginate_ = false;
  std::string page_token_;

  bool selected_keys_ = false;
  std::optional<SearchResultPrinter> printer_;
};

}  // namespace

void AddSearchCommand(Command& program) {
  program.AddSubcommand("search", std::make_unique<SearchCommand>());
}

}  // namespace fieldstone::cli
