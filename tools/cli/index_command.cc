#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "indexer/formats/string_util.h"
#include "indexer/formats/transcoder.h"
#include "indexer/loader/bulk_loader.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/progress_bar.h"
#include "tools/cli/schema_flags.h"
#include "tools/cli/subcommands.h"
#include "tools/embedded/data_directory.h"

namespace fieldstone::cli {
namespace {

constexpr char kDetails[] =
    R"(A path is a directory, or a file of HTML, Markdown, JSON, JSON Lines, CSV or TSV,
optionally compressed with gzip or zstd. With no path, or "-", standard input is read.

A page becomes a title, summary, headings and body, and its id is its path below the
directory. A record names its own keys:
  {"id": "a", "title": "Hello", "summary": "...", "headings": ["..."], "body": "..."}
Other keys are stored and returned, but not searched. A bad line or file is reported,
the others are indexed, and the exit status is 1.

Examples:
  fieldstone index --data ./data --sync --exclude drafts site/
  fieldstone index --data ./data --id sku --map title=name --attribute price:number shop.csv
  fieldstone index --server 127.0.0.1:7700 --collection pages pages.jsonl.gz)";

std::string FormatInteger(int64_t count, std::string_view noun = "") {
  const auto number = static_cast<double>(count);
  return noun.empty() ? FormatCount(number) : FormatCount(number, noun);
}

int64_t CountProcessed(const indexer::LoadCounts& counts) {
  return counts.indexed + counts.updated + counts.deleted;
}

// Returns a line such as "Indexed 9 documents (2 replaced, 5 unchanged), deleted 1 in 0.20 s."
std::string FormatSummary(const indexer::LoadCounts& counts, double seconds) {
  std::vector<std::string> existing_counts;
  if (const int64_t changed = counts.replaced - counts.unchanged; changed > 0) {
    existing_counts.push_back(FormatInteger(changed) + " replaced");
  }
  if (counts.unchanged > 0)
    existing_counts.push_back(FormatInteger(counts.unchanged) + " unchanged");

  const bool only_updated = counts.indexed == 0 && counts.updated > 0;
  std::string summary = only_updated ? "Updated " + FormatInteger(counts.updated, "document")
                                     : "Indexed " + FormatInteger(counts.indexed, "document");
  if (!existing_counts.empty())
    absl::StrAppend(&summary, " (", absl::StrJoin(existing_counts, ", "), ")");
  if (!only_updated && counts.updated > 0) summary += ", updated " + FormatInteger(counts.updated);
  if (counts.deleted > 0) summary += ", deleted " + FormatInteger(counts.deleted);
  absl::StrAppendFormat(&summary, " in %.2f s", seconds);
  if (const auto done = static_cast<double>(CountProcessed(counts)); done >= 1000) {
    absl::StrAppend(&summary, ", ", FormatCount(done / seconds), " a second");
  }
  return summary + ".";
}

// Returns "Dry run: would write 9 documents, update 0 and delete 1. Nothing was changed." or
// similar.
std::string FormatDryRunSummary(const indexer::LoadCounts& counts) {
  return absl::StrCat("Dry run: would write ",
                      FormatInteger(counts.indexed - counts.unchanged, "document"), ", update ",
                      FormatInteger(counts.updated), " and delete ", FormatInteger(counts.deleted),
                      ". Nothing was changed.");
}

void PrintPlannedChange(indexer::Action action, const std::string& id) {
  const char* action_name = "write";
  if (action == indexer::Action::kUpdate) action_name = "update";
  if (action == indexer::Action::kDelete) action_name = "delete";
  PrintLine(absl::StrCat(action_name, " ", ToPrintable(id)));
}

absl::Status CheckNoRejections(const indexer::LoadCounts& counts) {
  std::vector<std::string> parts;
  for (const auto& [count, noun] : {std::pair(counts.rejected_line_count, "line"),
                                    std::pair(counts.rejected_file_count, "file")}) {
    if (count > 0) parts.push_back(FormatInteger(count, noun));
  }
  if (parts.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("refused " + absl::StrJoin(parts, " and "));
}

ValueParser BindPatterns(std::vector<std::string>& patterns) {
  return [&](const std::string& text) { return BindPath(patterns.emplace_back())(text); };
}

ValueParser BindFormat(indexer::FileFormat& format) {
  return [&](const std::string& text) {
    format = indexer::GetFormatFromName("." + text);
    if (format != indexer::FileFormat::kUnknown) return absl::OkStatus();
    return absl::InvalidArgumentError("give json, jsonl, csv, tsv, html or markdown");
  };
}

ValueParser BindEncoding(std::string& encoding) {
  return [&](const std::string& text) {
    encoding = text;
    if (!text.empty() && indexer::Transcoder(text).ok()) return absl::OkStatus();
    return absl::InvalidArgumentError("give an encoding's name, such as windows-1252 or shift_jis");
  };
}

ValueParser BindColumns(std::vector<std::string>& columns) {
  return [&](const std::string& text) {
    std::string list;
    columns = absl::StrSplit(text, ',');
    for (std::string& column : columns) column = indexer::TrimWhitespace(column);
    return BindText(list)(text);
  };
}

ValueParser BindKeyRules(std::vector<indexer::KeyRule>& rules) {
  return [&](const std::string& text) {
    // A comma separates rules only if every part has an '='; otherwise it is in a column name.
    std::vector<std::string> parts = absl::StrSplit(text, ',');
    const auto is_rule = [](const std::string& part) { return absl::StrContains(part, '='); };
    if (!std::ranges::all_of(parts, is_rule)) parts = {text};
    for (const std::string& part : parts) {
      const std::pair<std::string, std::string> sides =
          absl::StrSplit(part, absl::MaxSplits('=', 1));
      rules.push_back(
          {indexer::TrimWhitespace(sides.first), indexer::TrimWhitespace(sides.second)});
      if (rules.back().key.empty() || rules.back().column.empty()) {
        return absl::InvalidArgumentError("give FIELD=COLUMN, such as title=name");
      }
    }
    return absl::OkStatus();
  };
}

ValueParser BindAttributes(v1::Schema& schema) {
  return [&](const std::string& text) -> absl::Status {
    ASSIGN_OR_RETURN(*schema.add_attributes(), ParseAttribute(text));
    return absl::OkStatus();
  };
}

class IndexCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Add or replace documents from files and directories", kDetails);
    command.AddOperands("[PATH...]", paths_);
    connection_.DeclareFlags(command, AccessMode::kCreate);
    connection_.DeclareCollection(command);
    command.AddOption("--language", "NAME", BindText(language_),
                      "The language of a new collection (default english)");
    command.AddRepeatedOption("--attribute", "NAME:TYPE", BindAttributes(options_.schema),
                              "A keyword, number, integer, boolean or time of a\nnew collection");
    command.AddSwitch("--dry-run", options_.batch.dry_run,
                      "List what would be written and deleted; change nothing");
    DeclareRecordFlags(command);
    DeclareDirectoryFlags(command);
  }

  absl::Status Run() override {
    if (paths_.empty()) paths_.emplace_back(indexer::kStandardInput);
    RETURN_IF_ERROR(CompleteOptions());
    const auto start = std::chrono::steady_clock::now();
    const bool dry_run = options_.batch.dry_run;
    const std::filesystem::path temporary_directory = dry_run ? PrepareDryRun() : "";
    const absl::Cleanup cleanup = [&] {
      std::error_code ignored;
      if (!temporary_directory.empty()) std::filesystem::remove_all(temporary_directory, ignored);
    };
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    if (ReadsStandardInput() && isatty(STDIN_FILENO) != 0) {
      PrintWarning("reading documents from the terminal, one a line; end with Ctrl-D");
    }
    const indexer::LoadResult result = LoadWithProgress(*client);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

    if (result.counts.finished) {
      PrintLine(dry_run ? FormatDryRunSummary(result.counts)
                        : FormatSummary(result.counts, elapsed.count()));
      return result.status.ok() ? CheckNoRejections(result.counts) : result.status;
    }
    if (!dry_run && CountProcessed(result.counts) > 0) {
      PrintWarning(absl::StrCat("stopped after ",
                                FormatInteger(CountProcessed(result.counts), "document"),
                                "; it is safe to run the command again"));
    }
    return result.status;
  }

 private:
  void DeclareRecordFlags(Command& command) {
    indexer::ReadOptions& read = options_.read;
    command.AddOption("--id", "COLUMN", BindText(id_column_),
                      "The column or key that holds the ids");
    command.AddRepeatedOption("--map", "FIELD=COLUMN", BindKeyRules(options_.key_rules),
                              "Take a field or attribute from this column or key");
    command.AddOption("--columns", "A,B,C", BindColumns(read.columns),
                      "The columns of tables that have no header");
    command.AddOption("--format", "NAME", BindFormat(read.format),
                      "json, csv, html or markdown, regardless of the extension");
    command.AddOption("--encoding", "NAME", BindEncoding(read.encoding),
                      "For files that declare no encoding (default UTF-8)");
    using indexer::RepeatedIds;
    using indexer::TableQuoting;
    command.AddOption("--quoting", "MODE",
                      BindChoice(read.quoting, {{"auto", TableQuoting::kAuto},
                                                {"rfc4180", TableQuoting::kRfc4180},
                                                {"none", TableQuoting::kNone}}),
                      "CSV and TSV quoting: auto (the default), rfc4180, or none");
    command.AddOption(
        "--repeated-ids", "MODE",
        BindChoice(read.repeated_ids, {{"refuse", RepeatedIds::kRefuse},
                                       {"merge", RepeatedIds::kMerge},
                                       {"last", RepeatedIds::kLast}}),
        "For records of one file with the same id: refuse\n(the default), merge, or keep the last");
    command.AddSwitch("--update", read.update,
                      "Change only the given keys of documents that exist");
  }

  void DeclareDirectoryFlags(Command& command) {
    indexer::ScanOptions& scan = options_.scan;
    indexer::ReadOptions& read = options_.read;
    command.AddRepeatedOption("--include", "PATTERN", BindPatterns(scan.include),
                              "Read only the files that match, such as '*.md'");
    command.AddRepeatedOption("--exclude", "PATTERN", BindPatterns(scan.exclude),
                              "Skip the files and directories that match");
    command.AddSwitch("--sync", read.sync, "Also delete the path's documents that no longer exist");
    command.AddSwitch("--allow-mass-delete", options_.allow_mass_delete,
                      "Let --sync delete over half of a path's documents");
    command.AddSwitch("--include-unpublished", read.include_unpublished,
                      "Index drafts, noindex pages and redirects too");
    command.AddSwitch("--follow-external-links", scan.follow_external_links,
                      "Follow symbolic links that lead out of the directory");
    command.AddOption("--id-prefix", "TEXT", BindText(scan.id_prefix), "Prepend this to every id");
    command.AddOption("--source", "NAME", BindText(scan.source),
                      "Identify the directory by this name, not by its path");
    command.AddSwitch("--take-over", read.take_over,
                      "Let pages replace another source's documents");
    command.AddSwitch("--web", read.web, "Search pages by their URLs and the links to them too");
    command.AddOption("--base-url", "URL", BindText(read.base_url),
                      "Where the directory is served; implies --web");
  }

  // Keeps Connect() from creating or compacting the data directory. A missing one is replaced with
  // a temporary directory, whose path is returned.
  std::filesystem::path PrepareDryRun() {
    std::string& data_directory = connection_.deployment_options().directory;
    if (!connection_.is_embedded() || embedded::DataDirectory::ExistsAt(data_directory)) {
      connection_.set_access(AccessMode::kRead);
      return {};
    }
    std::error_code ignored;
    data_directory = std::filesystem::temp_directory_path(ignored) /
                     ("fieldstone-dry-run-" + GenerateRandomName());
    return data_directory;
  }

  bool ReadsStandardInput() const {
    return std::ranges::count(paths_, indexer::kStandardInput) > 0;
  }

  absl::Status CompleteOptions() {
    indexer::ReadOptions& read = options_.read;
    options_.collection = connection_.collection();
    options_.schema.set_language(language_);
    if (!id_column_.empty()) options_.key_rules.push_back({"id", id_column_});
    read.web |= !read.base_url.empty();

    if (const absl::Status valid = Schema::FromProto(options_.schema).status(); !valid.ok()) {
      return UsageError(std::string(valid.message()));
    }
    if (read.sync && read.update) return UsageError("give --sync or --update, not both");
    if (options_.allow_mass_delete && !read.sync)
      return UsageError("--allow-mass-delete needs --sync");
    if (!options_.scan.source.empty() && paths_.size() > 1) {
      return UsageError("--source names one path: index each by itself");
    }
    if (read.sync && ReadsStandardInput() && options_.scan.source.empty()) {
      return UsageError("--sync needs --source NAME to know which documents came from a pipe");
    }
    return absl::OkStatus();
  }

  indexer::LoadResult LoadWithProgress(Client& client) const {
    std::optional<ProgressBar> bar;  // Created once the input size is known.
    const auto print_message = [&](std::string_view line) {
      bar ? bar->PrintMessage(line) : PrintToStderr(line);
    };
    const auto update_progress = [&](const indexer::LoadCounts& counts) {
      if (options_.batch.dry_run) return;  // The bar would overwrite its listing.
      if (!bar) bar.emplace(counts.total_bytes);
      bar->Update(CountProcessed(counts), counts.bytes);
    };
    indexer::LoadOptions options = options_;
    options.retry = MakeWriteRetryPolicy(print_message);
    options.listener = {
        .on_rejection = print_message,
        .on_notice = [&](const std::string& notice) { print_message("fieldstone: " + notice); },
        .on_planned_change = PrintPlannedChange,
        .on_progress = update_progress};
    return indexer::LoadFiles(client, paths_, options);
  }

  ConnectionFlags connection_;
  std::vector<std::string> paths_;
  std::string language_;
  std::string id_column_;
  indexer::LoadOptions options_;
};

}  // namespace

void AddIndexCommand(Command& program) {
  program.AddSubcommand("index", std::make_unique<IndexCommand>());
}

}  // namespace fieldstone::cli
