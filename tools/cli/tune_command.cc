

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/judgment_flags.h"
#include "tools/cli/progress_bar.h"
#include "tools/cli/searcher_flags.h"
#include "tools/cli/subcommands.h"
#include "tools/cli/tune_report.h"
#include "tools/relevance/profile_file.h"

namespace fieldstone::cli {
namespace {

namespace fs = std::filesystem;
using relevance::JudgedQuery;

constexpr int kDefaultFolds = 5;
constexpr int kMaxFolds = 20;

class TuneCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Fit a profile to relevance judgments",
        R"(Fits k1, each field's weight and b, and the title rules, to beat --profile or else the
serving profile. If no fit clearly does, the starting profile is what is written.

By default the gain is measured by cross-validation, and the profile is fitted on
all queries. With --test-share or --test-qrels, it is never fitted on those tested.

Examples:
  fieldstone tune --data ./data --queries topics.tsv --qrels qrels.txt --out tuned.json
  fieldstone tune --known-items targets.tsv --measure mrr --test-share 0.3 --out tuned.json
  fieldstone search --profile tuned.json hello world)");
    judgments_.DeclareFlags(command);
    judgments_.DeclareIdenticalIds(command);
    command.AddOption("--out", "FILE", BindPath(output_file_), "Where to write the profile");
    command.AddOption(
        "--measure", "NAME",
        [this](const std::string& text) -> absl::Status {
          ASSIGN_OR_RETURN(measure_, relevance::Measure::Parse(text));
          return absl::OkStatus();
        },
        "What to improve, as for eval (default ndcg10)");
    command.AddOption("--folds", "N", BindInteger(folds_, 2, kMaxFolds),
                      "Cross-validate with N folds (default 5)");
    command.AddOption(
        "--test-share", "X",
        [this](const std::string& text) {
          if (BindNumber(test_share_)(text).ok() && test_share_ < 1) return absl::OkStatus();
          return absl::InvalidArgumentError("give a number between 0 and 1, such as 0.3");
        },
        "Or test on this share of the queries, such as 0.3");
    command.AddOption("--test-qrels", "FILE", BindPath(test_qrels_),
                      "Or test on those of --queries that this judges");
    command.AddOption("--seed", "N", BindInteger(seed_, 0, INT_MAX),
                      "The random seed for splitting the queries (default 1)");
    command.AddSwitch("--json", json_, "Print a line of JSON");
    ranking_.DeclareFlags(command);
    searcher_.DeclareFlags(command);
  }

  absl::Status Run() override {
    RETURN_IF_ERROR(CheckUsage());
    ASSIGN_OR_RETURN(const relevance::JudgmentSet judgments, judgments_.Read(test_qrels_));
    const std::vector<JudgedQuery>& queries = judgments.queries;
    ASSIGN_OR_RETURN(relevance::TuningPlan plan, MakePlan(queries, judgments.test_query_count));
    RETURN_IF_ERROR(relevance::CheckProfileFileWritable(output_file_));
    ASSIGN_OR_RETURN(relevance::Searcher searcher, searcher_.Connect());
    ASSIGN_OR_RETURN(const SearchSettings settings, searcher_.FetchSearchSettings());
    ASSIGN_OR_RETURN(const Profile start, ranking_.Resolve(settings));

    const relevance::TuningTask task{.searcher = std::move(searcher),
                                     .schema = settings.schema,
                                     .start = start,
                                     .measure = measure_,
                                     .queries = queries,
                                     .plan = std::move(plan)};
    ASSIGN_OR_RETURN(const relevance::TuningResult tuning, TuneWithProgress(task));
    if (relevance::ComputeMean(tuning.development.tuned) == 0) {
      PrintWarning(
          absl::StrCat("no relevant document ranks high enough to count: ", kJudgmentMismatchHint));
    }
    RETURN_IF_ERROR(relevance::WriteProfileFile(output_file_, tuning.profile, task.schema));
    json_ ? PrintTuningJson(task, tuning) : PrintTuning(task, tuning, output_file_);
    return absl::OkStatus();
  }

 private:
  static absl::StatusOr<relevance::TuningResult> TuneWithProgress(
      const relevance::TuningTask& task) {
    ProgressBar bar(std::nullopt);
    return relevance::Tune(
        task, [&](double done, std::string_view stage) { bar.UpdateStage(done, stage); });
  }

  absl::Status CheckUsage() const {
    if (output_file_.empty()) return UsageError("give --out FILE, for the profile");
    if (output_file_ == "-") return UsageError("--out takes a file: --json prints the profile too");
    if (std::ranges::count(std::array{folds_ > 0, test_share_ > 0, !test_qrels_.empty()}, true) >
        1) {
      return UsageError("give only one of --folds, --test-share and --test-qrels");
    }
    if (!test_qrels_.empty() && judgments_.files().queries.empty()) {
      return UsageError("--test-qrels needs --queries FILE");
    }
    for (const std::string& input : {judgments_.files().queries, judgments_.files().qrels,
                                     judgments_.files().known_items, test_qrels_}) {
      if (std::error_code ignored; fs::equivalent(input, output_file_, ignored)) {
        return UsageError(absl::StrCat("--out would overwrite ", input, ": name another file"));
      }
    }
    return absl::OkStatus();
  }

  // The last `test_query_count` of `queries` are those of --test-qrels.
  absl::StatusOr<relevance::TuningPlan> MakePlan(const std::vector<JudgedQuery>& queries,
                                                 size_t test_query_count) const {
    if (test_share_ > 0) return PlanHoldout(queries, test_share_, seed_);
    if (test_qrels_.empty()) {
      return PlanCrossValidation(queries, folds_ > 0 ? folds_ : kDefaultFolds, seed_);
    }
    return PlanHoldoutOfLast(queries, queries.size() - test_query_count);
  }

  JudgmentFlags judgments_;
  SearcherFlags searcher_;
  RankingFlags ranking_;
  std::string output_file_;
  relevance::Measure measure_;
  int folds_ = 0;
  double test_share_ = 0;
  std::string test_qrels_;
  int seed_ = 1;
  bool json_ = false;
};

}  // namespace

void AddTuneCommand(Command& program) {
  program.AddSubcommand("tune", std::make_unique<TuneCommand>());
}

}  // namespace fieldstone::cli
