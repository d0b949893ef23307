#include "tools/cli/tune_report.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tools/cli/eval_report.h"
#include "tools/cli/output.h"
#include "tools/relevance/coordinate_ascent.h"
#include "tools/relevance/profile_file.h"

namespace fieldstone::cli {
namespace {

using relevance::Comparison;
using relevance::ComputeMean;
using relevance::PairedValues;
using relevance::TuningResult;
using relevance::TuningTask;
using Row = std::vector<std::string>;

Comparison CompareWithStart(const PairedValues& trial) {
  return Comparison::Compute(trial.start, trial.tuned);
}

const char* FormatJsonBool(bool value) { return value ? "true" : "false"; }

void PrintParameters(const TuningTask& task, const Profile& tuned) {
  std::vector<Row> rows = {{"parameter", "start", "tuned"}};
  const auto add = [&](const std::string& name, auto before, auto after, auto format) {
    rows.push_back({name, format(before), format(after)});
  };
  const Profile& start = task.start;
  add("k1", start.k1, tuned.k1, FormatJsonNumber);
  if (!relevance::HasPerFieldB(start.scorer)) add("b", start.b, tuned.b, FormatJsonNumber);
  for (int f = 0; f < start.field_count && start.scorer != Scorer::kBm25; ++f) {
    const std::string& field = task.schema.fields()[f];
    add(field + " weight", start.field_weight[f], tuned.field_weight[f], FormatJsonNumber);
    if (relevance::HasPerFieldB(start.scorer)) {
      add(field + " b", start.field_b[f], tuned.field_b[f], FormatJsonNumber);
    }
  }
  add("title bonus", start.title_bonus, tuned.title_bonus, FormatJsonNumber);
  add("exact title first", start.exact_title_first, tuned.exact_title_first, FormatJsonBool);
  PrintTable("lrr", std::move(rows));
  PrintLine("");
}

Row MakeRow(const std::string& name, const PairedValues& trial) {
  return {name, FormatCount(static_cast<double>(trial.start.size())),
          FormatValue(ComputeMean(trial.start)), FormatValue(ComputeMean(trial.tuned)),
          FormatDifference(CompareWithStart(trial).difference)};
}

std::string FormatConclusion(const Comparison& held_out) {
  if (held_out.IsSignificantGain()) return "Tuning gains on queries that it has not seen.";
  if (held_out.difference > 0) {
    return "No proven gain: chance could give this much on held-out queries. Judge more of them.";
  }
  return "No gain on held-out queries.";
}

JsonObject ToJsonObject(const PairedValues& trial) {
  JsonObject object;
  object.Add("queries", absl::StrCat(trial.start.size()));
  object.Add("start", FormatJsonNumber(ComputeMean(trial.start)));
  object.Add("tuned", FormatJsonNumber(ComputeMean(trial.tuned)));
  return object;
}

}  // namespace

void PrintTuning(const TuningTask& task, const TuningResult& tuning,
                 const std::string& output_file) {
  const bool changed = tuning.profile != task.start;
  if (changed) PrintParameters(task, tuning.profile);

  const size_t folds = task.plan.splits.size();
  const Comparison comparison = CompareWithStart(tuning.held_out);
  Row held_out = MakeRow(folds > 1 ? absl::StrCat("held out, ", folds, " folds") : "held out",
                         tuning.held_out);
  held_out.insert(held_out.end(),
                  {FormatValue(comparison.p_value), FormatCount(comparison.win_count),
                   FormatCount(comparison.loss_count)});
  PrintTable("lrrrrrrr",
             {{task.measure.name(), "queries", "start", "tuned", "gain", "p", "won", "lost"},
              MakeRow("fitted on", tuning.development),
              held_out});
  PrintLine("");
  PrintLine(FormatConclusion(comparison));
  if (!changed) {
    PrintLine(
        ToPrintable("Wrote the starting profile to " + output_file + ": no fit clearly beat it."));
  } else if (comparison.difference > 0) {
    PrintLine(ToPrintable("Wrote the tuned profile to " + output_file + "."));
    PrintLine(
        ToPrintable("To serve it: fieldstone collection update NAME --profile " + output_file));
  } else {
    PrintLine(ToPrintable("Wrote the tuned profile to " + output_file +
                          ", but the start is the safer one."));
  }
}

void PrintTuningJson(const TuningTask& task, const TuningResult& tuning) {
  const Comparison comparison = CompareWithStart(tuning.held_out);
  JsonObject held_out = ToJsonObject(tuning.held_out);
  AddComparison(comparison, held_out);
  held_out.Add("significantGain", FormatJsonBool(comparison.IsSignificantGain()));

  JsonObject object;
  object.Add("measure", ToJsonString(task.measure.name()));
  object.Add("heldOut", held_out.ToJson());
  object.Add("fittedOn", ToJsonObject(tuning.development).ToJson());
  object.Add("refits", absl::StrCat(tuning.refit_count));
  object.Add("changed", FormatJsonBool(tuning.profile != task.start));
  object.Add("profile",
             absl::StrReplaceAll(relevance::FormatProfileFile(tuning.profile, task.schema),
                                 {{"\n", ""}, {" ", ""}}));
  PrintLine(object.ToJson());
}

}  // namespace fieldstone::cli
