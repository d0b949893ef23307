#include "tools/relevance/judgment_files.h"

#include <algorithm>
#include <utility>

#include "common/base/status_macros.h"

namespace fieldstone::relevance {
namespace {

absl::StatusOr<JudgedQueries> ReadQueriesWithoutText(const std::string& qrels_path) {
  JudgedQueries judged;
  ASSIGN_OR_RETURN(Qrels qrels, ReadQrels(qrels_path, &judged.format));
  for (auto& [id, grades] : qrels) {
    judged.queries.push_back({.id = id, .grades = std::move(grades)});
  }
  return judged;
}

absl::StatusOr<JudgedQueries> ReadDevelopmentQueries(const JudgmentFiles& files) {
  if (!files.known_items.empty()) return ReadKnownItems(files.known_items);
  if (files.queries.empty()) return ReadQueriesWithoutText(files.qrels);
  return ReadJudgedQueries(files.queries, files.qrels);
}

}  // namespace

absl::StatusOr<JudgmentSet> ReadJudgmentSet(const JudgmentFiles& files) {
  ASSIGN_OR_RETURN(JudgedQueries judged, ReadDevelopmentQueries(files));
  JudgmentSet result{.queries = std::move(judged.queries),
                     .unjudged_count = judged.unjudged_count,
                     .missing_text_count = judged.missing_text_count};
  if (!files.test_qrels.empty()) {
    ASSIGN_OR_RETURN(const JudgedQueries test, ReadJudgedQueries(files.queries, files.test_qrels));
    result.test_query_count = test.queries.size();
    result.queries.insert(result.queries.end(), test.queries.begin(), test.queries.end());
    result.unjudged_count -= std::min(result.unjudged_count, test.queries.size());
    result.missing_text_count += test.missing_text_count;
  }
  if (files.known_items.empty()) {
    for (JudgedQuery& query : result.queries) {
      ApplyIdenticalIds(files.identical_ids, judged.format, query);
    }
  }
  return result;
}

}  // namespace fieldstone::relevance
