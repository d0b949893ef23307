#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "common/shard_api/catalog.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/progress_bar.h"
#include "tools/cli/query_flags.h"
#include "tools/cli/subcommands.h"
#include "tools/static_export/exporter.h"

namespace fieldstone::cli {
namespace {

class ExportCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Write a directory that gives a static site search, with no server",
        R"(The directory has each word's impacts, the JavaScript module search.js, which ranks with
them as a server would, and example.html. Whoever can read it can read every id, the
keys chosen, and which searched words each document has.

Example:
  fieldstone export --data ./data --profile site --keys title,summary --out public/search)");
    connection_.DeclareFlags(command, AccessMode::kRead);
    connection_.DeclareCollection(command);
    command.AddOption("--out", "DIR", BindPath(output_directory_),
                      "A new or empty directory, or an export to replace");
    command.AddOption("--keys", "A,B,C", BindText(keys_),
                      "Publish these keys of each document beside its id\n(default title,url)");
    command.AddRepeatedOption("--filter", "TEXT", BindFilter(filter_),
                              "Export only the documents that match, such as\n'audience = public'");
    command.AddSwitch("--include-unpublished", include_unpublished_,
                      "Export drafts, noindex pages and redirects too");
    command.AddSwitch("--no-prefix", no_prefix_, "Omit type-ahead, for a smaller export");
    ranking_.DeclareFlags(command);
  }

  absl::Status Run() override {
    if (output_directory_.empty()) return UsageError("give the directory to write, as --out DIR");
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    v1::GetCollectionRequest request;
    request.set_name(connection_.collection());
    ASSIGN_OR_RETURN(const v1::GetCollectionResponse found, client->GetCollection(request));
    ASSIGN_OR_RETURN(SearchSettings settings, ParseSearchSettings(found.collection()));
    ASSIGN_OR_RETURN(settings.profile, ranking_.Resolve(settings));

    std::vector<std::string> keys = SplitList(keys_.empty() ? "title,url" : keys_);
    std::erase(keys, "id");
    ASSIGN_OR_RETURN(const static_search::ExportSummary summary,
                     ExportWithProgress(*client, settings, found.collection().name(), keys));
    for (const std::string& key : summary.absent_keys) {
      if (!keys_.empty()) PrintWarning("no document has the key " + QuoteExcerpt(key));
      std::erase(keys, key);
    }
    if (summary.unpublished_page_count > 0) {
      PrintWarning(absl::StrCat(
          "skipped ",
          FormatCount(static_cast<double>(summary.unpublished_page_count), "unpublished page"),
          ". To export them, add --include-unpublished"));
    }
    keys.insert(keys.begin(), "id");
    PrintLine(ToPrintable(absl::StrCat(
        "Exported ", FormatCount(static_cast<double>(summary.document_count), "document"), " to ",
        output_directory_, ": ", FormatBytes(static_cast<double>(summary.byte_count)), " in ",
        FormatCount(static_cast<double>(summary.file_count), "file"), ", showing ",
        absl::StrJoin(keys, ", "), ".")));
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<static_search::ExportSummary> ExportWithProgress(
      Client& client, const SearchSettings& settings, const std::string& collection,
      const std::vector<std::string>& keys) const {
    ProgressBar bar(std::nullopt);
    return static_search::Export(
        client, settings,
        {.collection = collection,
         .output_directory = output_directory_,
         .keys = keys,
         .filter = filter_.has_all_of() ? std::optional(filter_) : std::nullopt,
         .include_unpublished = include_unpublished_,
         .include_prefixes = !no_prefix_,
         .on_progress = std::bind_front(&ProgressBar::Update, &bar)});
  }

  ConnectionFlags connection_;
  RankingFlags ranking_;
  std::string output_directory_;
  std::string keys_;
  v1::Filter filter_;
  bool include_unpublished_ = false;
  bool no_prefix_ = false;
};

}  // namespace

void AddExportCommand(Command& program) {
  program.AddSubcommand("export", std::make_unique<ExportCommand>());
}

}  // namespace fieldstone::cli
