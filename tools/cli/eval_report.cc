#include "tools/cli/eval_report.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/cli/output.h"
#include "tools/relevance/evaluation.h"

namespace fieldstone::cli {
namespace {

using relevance::Comparison;
using relevance::Measure;
using relevance::QueryValues;
using Row = std::vector<std::string>;

constexpr size_t kMaxChangesShown = 3;
constexpr size_t kMaxQueryCharacters = 50;

QueryValues ComputeValues(const EvalReport& report, const Ranking& ranking,
                          const Measure& measure) {
  return ComputeMeasureValues(measure, ranking.relevant_hits, report.queries);
}

void PrintMeans(const EvalReport& report) {
  std::vector<Row> rows = {{"ranking", "queries"}};
  for (const Measure& measure : report.shown) rows[0].push_back(measure.name());
  for (const Ranking& ranking : report.rankings) {
    Row& row = rows.emplace_back(
        Row{ranking.name, FormatCount(static_cast<double>(report.queries.size()))});
    for (const Measure& measure : report.shown) {
      row.push_back(FormatValue(relevance::ComputeMean(ComputeValues(report, ranking, measure))));
    }
  }
  const std::string alignment = "l" + std::string(rows[0].size() - 1, 'r');
  PrintTable(alignment, std::move(rows));
}

void PrintComparisons(const EvalReport& report, const Measure& measure) {
  const Ranking& first = report.rankings.front();
  const QueryValues baseline = ComputeValues(report, first, measure);
  std::vector<Row> rows = {{"against " + first.name, measure.name(), "p", "won", "lost"}};
  for (const Ranking& ranking : report.rankings.subspan(1)) {
    const Comparison comparison =
        Comparison::Compute(baseline, ComputeValues(report, ranking, measure));
    rows.push_back({ranking.name, FormatDifference(comparison.difference),
                    FormatValue(comparison.p_value), FormatCount(comparison.win_count),
                    FormatCount(comparison.loss_count)});
  }
  PrintLine("");
  PrintTable("lrrrr", std::move(rows));
}

void PrintLargestChanges(const EvalReport& report, const Ranking& ranking) {
  const Measure& measure = report.compared.front();
  const QueryValues changes =
      relevance::ComputeDifferences(ComputeValues(report, report.rankings.front(), measure),
                                    ComputeValues(report, ranking, measure));
  std::vector<Row> rows = {{ranking.name, measure.name(), "query", ""}};
  for (const auto& [outcome, sign] : {std::pair("won", 1), std::pair("lost", -1)}) {
    std::vector<size_t> query_indexes;
    for (size_t q = 0; q < changes.size(); ++q) {
      if (changes[q] * sign > 0) query_indexes.push_back(q);
    }
    std::ranges::stable_sort(query_indexes, std::greater(),
                             [&](size_t q) { return std::abs(changes[q]); });
    query_indexes.resize(std::min(query_indexes.size(), kMaxChangesShown));
    for (const size_t q : query_indexes) {
      rows.push_back({outcome, FormatDifference(changes[q]), report.queries[q].id,
                      ToPrintable(report.queries[q].text, kMaxQueryCharacters)});
    }
  }
  if (rows.size() == 1) return;
  PrintLine("");
  PrintTable("lrll", std::move(rows));
}

void PrintPerQueryValues(const EvalReport& report, const Measure& measure) {
  std::vector<Row> rows = {{measure.name() + " of query", ""}};
  for (const relevance::JudgedQuery& query : report.queries) {
    rows.push_back({query.id, ToPrintable(query.text, kMaxQueryCharacters)});
  }
  for (const Ranking& ranking : report.rankings) {
    rows[0].push_back(ranking.name);
    for (size_t row = 1; const double value : ComputeValues(report, ranking, measure)) {
      rows[row++].push_back(FormatValue(value));
    }
  }
  PrintLine("");
  PrintTable("ll" + std::string(report.rankings.size(), 'r'), std::move(rows));
}

void AddMeans(const EvalReport& report, const Ranking& ranking, JsonObject& object) {
  for (const Measure& measure : report.shown) {
    object.Add(measure.name(),
               FormatJsonNumber(relevance::ComputeMean(ComputeValues(report, ranking, measure))));
  }
}

std::string FormatPerQueryJson(const EvalReport& report, const Ranking& ranking) {
  JsonObject by_id;
  for (size_t q = 0; q < report.queries.size(); ++q) {
    const relevance::RelevantHits ideal = relevance::MakeIdealRanking(report.queries[q].grades);
    JsonObject values;
    for (const Measure& measure : report.shown) {
      values.Add(measure.name(),
                 FormatJsonNumber(measure.Compute(ranking.relevant_hits[q], ideal)));
    }
    by_id.Add(report.queries[q].id, values.ToJson());
  }
  return by_id.ToJson();
}

std::string FormatRankingJson(const EvalReport& report, const Ranking& ranking) {
  JsonObject object;
  object.Add("name", ToJsonString(ToPrintable(ranking.name)));
  AddMeans(report, ranking, object);
  if (const Ranking& first = report.rankings.front(); &ranking != &first) {
    JsonObject by_measure;
    for (const Measure& measure : report.compared) {
      JsonObject comparison;
      AddComparison(Comparison::Compute(ComputeValues(report, first, measure),
                                        ComputeValues(report, ranking, measure)),
                    comparison);
      by_measure.Add(measure.name(), comparison.ToJson());
    }
    object.Add("comparisons", by_measure.ToJson());
  }
  if (report.per_query) object.Add("perQuery", FormatPerQueryJson(report, ranking));
  return object.ToJson();
}

}  // namespace

void EvalReport::PrintTables() const {
  PrintMeans(*this);
  if (rankings.size() > 1) {
    for (const Measure& measure : compared) PrintComparisons(*this, measure);
  }
  if (per_query) {
    for (const Measure& measure : compared) PrintPerQueryValues(*this, measure);
  } else {
    for (const Ranking& ranking : rankings.subspan(1)) PrintLargestChanges(*this, ranking);
  }
}

void EvalReport::PrintJson() const {
  JsonObject object;
  object.Add("queries", absl::StrCat(queries.size()));
  AddMeans(*this, rankings.front(), object);
  std::vector<std::string> items;
  for (const Ranking& ranking : rankings) items.push_back(FormatRankingJson(*this, ranking));
  object.Add("rankings", absl::StrCat("[", absl::StrJoin(items, ","), "]"));
  PrintLine(object.ToJson());
}

std::string FormatJsonNumber(double value) { return fmt::format("{}", value); }

void AddComparison(const Comparison& comparison, JsonObject& object) {
  object.Add("difference", FormatJsonNumber(comparison.difference));
  object.Add("pValue", FormatJsonNumber(comparison.p_value));
  object.Add("won", absl::StrCat(comparison.win_count));
  object.Add("lost", absl::StrCat(comparison.loss_count));
}

std::string FormatValue(double value) { return absl::StrFormat("%.4f", value); }

std::string FormatDifference(double difference) { return absl::StrFormat("%+.4f", difference); }

}  // namespace fieldstone::cli
