#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "tools/cli/eval_report.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/judgment_flags.h"
#include "tools/cli/searcher_flags.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

using relevance::JudgedQuery;
using relevance::Measure;

// Rankings are compared on the first, unless --measure is given.
constexpr std::string_view kDefaultMeasures[] = {"ndcg10", "mrr",       "map",
                                                 "p10",    "recall100", "first"};

void AddIfAbsent(const Measure& measure, std::vector<Measure>& measures) {
  if (std::ranges::count(measures, measure) == 0) measures.push_back(measure);
}

class EvalCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Measure rankings against relevance judgments",
        R"(Queries are read as plain words. Each --profile is measured with each --scorer, and
then each --run; with runs alone, nothing is searched. Every ranking is compared
with the first: p is the p-value of the difference.

Examples:
  fieldstone eval --data ./data --queries topics.tsv --qrels qrels.txt
  fieldstone eval --known-items targets.tsv --profile default --profile tuned.json
  fieldstone eval --known-items targets.tsv --scorer bm25f --scorer bm25 --measure mrr
  fieldstone eval --qrels qrels.txt --run ours.run --run theirs.run)");
    judgments_.DeclareFlags(command);
    judgments_.DeclareIdenticalIds(command);
    command.AddRepeatedOption(
        "--profile", "NAME|FILE",
        [this](const std::string& text) { return BindText(profiles_.emplace_back())(text); },
        "A profile to measure (default: the serving one)");
    command.AddRepeatedOption(
        "--scorer", "NAME",
        [this](const std::string& text) {
          return ParseScorer(scorers_.emplace_back(text)).status();
        },
        "A formula to measure: bm25f, bm25f-simple,\nfield-sum or bm25");
    ranking_.DeclareSettings(command);
    command.AddRepeatedOption(
        "--run", "FILE",
        [this](const std::string& text) { return BindPath(runs_.emplace_back())(text); },
        "A TREC run to measure, from any engine");
    command.AddRepeatedOption(
        "--measure", "NAME",
        [this](const std::string& text) -> absl::Status {
          ASSIGN_OR_RETURN(const Measure measure, Measure::Parse(text));
          AddIfAbsent(measure, compared_);
          return absl::OkStatus();
        },
        "What to compare on: ndcg, mrr, map, p or recall,\n"
        "with an optional cutoff, or first (default ndcg10)");
    command.AddOption("--k", "N", BindInteger(k_, 1, kMaxHits), "Hits per query (default 1000)");
    command.AddSwitch("--per-query", per_query_, "Print each query's values too");
    command.AddSwitch("--json", json_, "Print a line of JSON");
    searcher_.DeclareFlags(command);
  }

  absl::Status Run() override {
    for (const Measure& measure : compared_) {
      if (!ExceedsDepth(measure)) continue;
      return UsageError(absl::StrCat("--measure ", measure.name(), " needs ", measure.cutoff,
                                     " hits, but --k is ", k_, ": raise --k, or lower the cutoff"));
    }
    const bool should_search = runs_.empty() || !profiles_.empty() || !scorers_.empty();
    ASSIGN_OR_RETURN(const relevance::JudgmentSet judgments,
                     should_search ? judgments_.Read() : judgments_.ReadWithOptionalText());
    const std::vector<JudgedQuery>& queries = judgments.queries;
    std::vector<Measure> shown;
    for (const std::string_view name : kDefaultMeasures) {
      Measure measure = *Measure::Parse(name);
      if (ExceedsDepth(measure)) measure.cutoff = k_;
      AddIfAbsent(measure, shown);
    }
    if (compared_.empty()) compared_.push_back(shown.front());
    for (const Measure& measure : compared_) AddIfAbsent(measure, shown);

    std::vector<Ranking> rankings;
    if (should_search) RETURN_IF_ERROR(SearchRankings(queries, rankings));
    for (const std::string& run : runs_) {
      ASSIGN_OR_RETURN(auto relevant_hits, relevance::ReadRun(run, queries, GetDepth()));
      rankings.push_back({.name = run, .relevant_hits = std::move(relevant_hits)});
    }
    for (const Ranking& ranking : rankings) {
      if (!std::ranges::all_of(ranking.relevant_hits, &relevance::RelevantHits::empty)) continue;
      PrintWarning("the ranking '" + ranking.name +
                   "' finds no relevant document at all: " + kJudgmentMismatchHint);
    }

    const EvalReport report{.queries = queries,
                            .rankings = rankings,
                            .shown = shown,
                            .compared = compared_,
                            .per_query = per_query_};
    json_ ? report.PrintJson() : report.PrintTables();
    return absl::OkStatus();
  }

 private:
  bool ExceedsDepth(const Measure& measure) const {
    return k_ > 0 && measure.cutoff != Measure::kNoCutoff && measure.cutoff > k_;
  }

  int GetDepth() const {
    int depth = relevance::kDefaultDepth;
    for (const Measure& measure : compared_) {
      if (measure.cutoff != Measure::kNoCutoff) depth = std::max(depth, measure.cutoff);
    }
    return k_ > 0 ? k_ : depth;
  }

  absl::Status SearchRankings(std::span<const JudgedQuery> queries,
                              std::vector<Ranking>& rankings) {
    ASSIGN_OR_RETURN(relevance::Searcher searcher, searcher_.Connect());
    searcher.request.set_page_size(GetDepth());
    if (profiles_.empty()) profiles_.emplace_back();
    if (scorers_.empty()) scorers_.emplace_back();

    // Validate every ranking with an empty query before running any of them.
    std::vector<relevance::Searcher> searchers;
    for (const std::string& profile : profiles_) {
      ranking_.set_profile(profile);
      RETURN_IF_ERROR(ranking_.ApplyTo(searcher.request));
      for (const std::string& scorer : scorers_) {
        searcher.request.set_scorer(scorer);
        RETURN_IF_ERROR(searchers.emplace_back(searcher).Search({}).status());
        const std::string name =
            absl::StrCat(profile, profile.empty() || scorer.empty() ? "" : " ", scorer);
        rankings.push_back({.name = name.empty() ? "serving" : name});
      }
    }
    for (size_t i = 0; i < searchers.size(); ++i) {
      ASSIGN_OR_RETURN(rankings[i].relevant_hits, SearchAll(searchers[i], queries));
    }
    return absl::OkStatus();
  }

  JudgmentFlags judgments_;
  SearcherFlags searcher_;
  RankingFlags ranking_;
  std::vector<std::string> profiles_;
  std::vector<std::string> scorers_;
  std::vector<std::string> runs_;
  std::vector<Measure> compared_;
  int k_ = 0;
  bool per_query_ = false;
  bool json_ = false;
};

}  // namespace

void AddEvalCommand(Command& program) {
  program.AddSubcommand("eval", std::make_unique<EvalCommand>());
}

}  // namespace fieldstone::cli
