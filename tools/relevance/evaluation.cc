#include "tools/relevance/evaluation.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/error_reason.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "indexer/formats/text_rows.h"
#include "tools/relevance/parallel.h"

namespace fieldstone::relevance {
namespace {

struct RunEntry {
  int64_t rank = 0;
  double score = 0;
};

// By document id.
using RunEntries = std::map<std::string, RunEntry>;

RelevantHits CollectRelevantHits(const auto& hits, const Grades& grades, auto get_id) {
  RelevantHits relevant_hits;
  for (int rank = 1; const auto& hit : hits) {
    if (const int grade = GetGrade(grades, get_id(hit)); grade > 0) {
      relevant_hits.push_back({rank, grade});
    }
    ++rank;
  }
  return relevant_hits;
}

absl::Status AddRunLine(std::string_view line, std::map<std::string, RunEntries>& run) {
  const std::vector<std::string> cells =
      absl::StrSplit(std::string(line), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  RunEntry entry;
  if (cells.size() != 6 || !absl::SimpleAtoi(cells[3], &entry.rank) ||
      !absl::SimpleAtod(cells[4], &entry.score) || std::isnan(entry.score)) {
    return absl::InvalidArgumentError(
        "the line is not from a run: write `query Q0 document rank score name`, with %20 for a "
        "space in an id");
  }
  if (run[cells[0]].emplace(cells[2], entry).second) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the document '", cells[2], "' is ranked twice for query ", cells[0]));
}

RelevantHits CollectRelevantHitsOfRun(const RunEntries& entries, const JudgedQuery& query,
                                      int depth) {
  std::vector<std::pair<std::string_view, RunEntry>> hits(entries.begin(), entries.end());
  std::erase_if(hits, [&](const auto& hit) { return query.DropsHit(hit.first); });
  std::ranges::sort(hits, [](const auto& a, const auto& b) {
    return std::tie(a.second.rank, b.second.score, b.first) <
           std::tie(b.second.rank, a.second.score, a.first);
  });
  hits.resize(std::min<size_t>(hits.size(), depth));
  Grades encoded_grades;
  for (const auto& [id, grade] : query.grades) encoded_grades[EncodeTrecId(id)] = grade;
  return CollectRelevantHits(hits, encoded_grades, [](const auto& hit) { return hit.first; });
}

}  // namespace

v1::SearchRequest Searcher::MakeRequest(const JudgedQuery& query) const {
  v1::SearchRequest query_request = request;
  query_request.set_query(query.text);
  if (query.drops_identical_id && request.page_size() > 0) {
    query_request.set_page_size(std::min<int>(request.page_size() + 1, kMaxHits));
  }
  return query_request;
}

absl::StatusOr<v1::SearchResponse> Searcher::Search(const JudgedQuery& query) const {
  v1::SearchResponse response;
  RETURN_IF_ERROR(client->Search(MakeRequest(query), timeout, response));
  auto& hits = *response.mutable_hits();
  const auto dropped = std::find_if(hits.begin(), hits.end(),
                                    [&](const v1::Hit& hit) { return query.DropsHit(hit.id()); });
  if (dropped != hits.end()) hits.erase(dropped);
  if (request.page_size() > 0 && hits.size() > request.page_size()) hits.RemoveLast();
  return response;
}

absl::Status AnnotateWithQueryId(const std::string& id, const absl::Status& error) {
  return id.empty() ? error : WithPrefix(error, "query " + id);
}

absl::Status ForEachQuery(std::span<const JudgedQuery> queries,
                          absl::FunctionRef<absl::Status(size_t)> work) {
  return ForEachInParallel(queries.size(),
                           [&](size_t q) { return AnnotateWithQueryId(queries[q].id, work(q)); });
}

absl::StatusOr<std::vector<RelevantHits>> SearchAll(const Searcher& searcher,
                                                    std::span<const JudgedQuery> queries) {
  std::vector<RelevantHits> relevant_hits(queries.size());
  RETURN_IF_ERROR(ForEachQuery(queries, [&](size_t q) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::SearchResponse response, searcher.Search(queries[q]));
    relevant_hits[q] =
        CollectRelevantHits(response.hits(), queries[q].grades,
                            [](const v1::Hit& hit) -> std::string_view { return hit.id(); });
    return absl::OkStatus();
  }));
  return relevant_hits;
}

absl::StatusOr<std::vector<RelevantHits>> ReadRun(const std::string& path,
                                                  std::span<const JudgedQuery> queries, int depth) {
  std::map<std::string, RunEntries> run;
  RETURN_IF_ERROR(
      indexer::ForEachLine(path, [&](std::string_view line) { return AddRunLine(line, run); }));
  std::vector<RelevantHits> relevant_hits;
  for (const JudgedQuery& query : queries) {
    relevant_hits.push_back(CollectRelevantHitsOfRun(run[query.id], query, depth));
  }
  return relevant_hits;
}

QueryValues ComputeMeasureValues(const Measure& measure,
                                 std::span<const RelevantHits> relevant_hits,
                                 std::span<const JudgedQuery> queries) {
  QueryValues values(queries.size());
  for (size_t q = 0; q < queries.size(); ++q) {
    values[q] = measure.Compute(relevant_hits[q], MakeIdealRanking(queries[q].grades));
  }
  return values;
}

}  // namespace fieldstone::relevance
