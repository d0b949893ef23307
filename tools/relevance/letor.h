#pragma once

#include <cstddef>
#include <string>

#include "fieldstone/v1/search.pb.h"
#include "tools/relevance/judgments.h"

// The LETOR text format of features, which RankLib, XGBoost and scikit-learn read.
namespace fieldstone::relevance {

// Returns a comment line that names the features: "# 1:score 2:boost ...".
std::string FormatLetorHeader(const v1::ExtractFeaturesResponse& features);

// Returns a line per row: "GRADE qid:NUMBER 1:VALUE 2:VALUE ... # QUERY-ID DOCUMENT-ID". Parsers
// require a numeric qid, which is `query_number`, and no negative grade, so that is written as 0.
std::string FormatLetorLines(size_t query_number, const JudgedQuery& query,
                             const v1::ExtractFeaturesResponse& features);

// Adds the ids of the documents that `query` has judgments for to `request`.
void AddJudgedIds(const JudgedQuery& query, v1::ExtractFeaturesRequest& request);

}  // namespace fieldstone::relevance
