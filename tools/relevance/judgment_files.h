#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/relevance/judgments.h"

// Combines the input files of an evaluation into one list of judged queries.
namespace fieldstone::relevance {

// The paths to read. Set either `known_items`, or `qrels` and optionally `queries`. `test_qrels`
// requires `queries`.
struct JudgmentFiles {
  std::string queries;
  std::string qrels;
  std::string known_items;
  std::string test_qrels;
  // Does not apply to `known_items`, whose queries have no ids of their own.
  IdenticalIds identical_ids = IdenticalIds::kAuto;
};

struct JudgmentSet {
  // Their texts are empty if only `qrels` was given.
  std::vector<JudgedQuery> queries;
  // The number of queries, at the end of `queries`, that come from `test_qrels`.
  size_t test_query_count = 0;
  // The numbers of queries skipped for lack of a judgment, and for lack of a text.
  size_t unjudged_count = 0;
  size_t missing_text_count = 0;
};

// Fails like the readers in judgments.h.
absl::StatusOr<JudgmentSet> ReadJudgmentSet(const JudgmentFiles& files);

}  // namespace fieldstone::relevance
