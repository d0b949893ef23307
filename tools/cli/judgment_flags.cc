#include "tools/cli/judgment_flags.h"

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"

namespace fieldstone::cli {

void JudgmentFlags::DeclareFlags(Command& command) {
  command.AddOption("--queries", "FILE", BindPath(files_.queries),
                    "Lines of id<TAB>text, or BEIR's queries.jsonl");
  command.AddOption(
      "--qrels", "FILE", BindPath(files_.qrels),
      "Their judgments: TREC's `query 0 id grade`, or\nBEIR's query<TAB>id<TAB>grade");
  command.AddOption("--known-items", "FILE", BindPath(files_.known_items),
                    "Instead of those two: lines of query<TAB>id");
}

void JudgmentFlags::DeclareIdenticalIds(Command& command) {
  using relevance::IdenticalIds;
  command.AddOption(
      "--identical-ids", "MODE",
      BindChoice(files_.identical_ids, {{"auto", IdenticalIds::kAuto},
                                        {"drop", IdenticalIds::kDrop},
                                        {"keep", IdenticalIds::kKeep}}),
      "A hit with its query's id: drop as BEIR does, keep as\ntrec_eval does, or auto "
      "(the default)");
}

absl::StatusOr<relevance::JudgmentSet> JudgmentFlags::Read(const std::string& test_qrels) const {
  const bool has_known_items = !files_.known_items.empty();
  if (files_.queries.empty() != has_known_items || files_.qrels.empty() != has_known_items) {
    return UsageError("give either --queries FILE and --qrels FILE, or --known-items FILE");
  }
  relevance::JudgmentFiles files = files_;
  files.test_qrels = test_qrels;
  ASSIGN_OR_RETURN(relevance::JudgmentSet judgments, relevance::ReadJudgmentSet(files));
  const auto warn = [](size_t count, const std::string& reason) {
    if (count == 0) return;
    PrintWarning(absl::StrCat("left out ", FormatCount(static_cast<double>(count)),
                              count == 1 ? " query " : " queries ", reason));
  };
  warn(judgments.unjudged_count, absl::StrCat("with no judgment in ", files.qrels,
                                              test_qrels.empty() ? "" : " or ", test_qrels));
  warn(judgments.missing_text_count, "with no text in " + files.queries);
  return judgments;
}

absl::StatusOr<relevance::JudgmentSet> JudgmentFlags::ReadWithOptionalText() const {
  if (files_.qrels.empty() || !files_.queries.empty() || !files_.known_items.empty()) return Read();
  return relevance::ReadJudgmentSet(files_);
}

}  // namespace fieldstone::cli
