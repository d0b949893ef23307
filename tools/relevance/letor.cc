#include "tools/relevance/letor.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <iterator>
#include "common/schema/document.h"

namespace fieldstone::relevance {

std::string FormatLetorHeader(const v1::ExtractFeaturesResponse& features) {
  std::string line = "#";
  int feature_number = 0;
  for (const std::string& name : features.names()) {
    line += fmt::format(" {}:{}", ++feature_number, EncodeTrecId(name));
  }
  return line + "\n";
}

std::string FormatLetorLines(size_t query_number, const JudgedQuery& query,
                             const v1::ExtractFeaturesResponse& features) {
  std::string lines;
  const auto out = std::back_inserter(lines);
  for (const v1::FeatureRow& row : features.rows()) {
    fmt::format_to(out, "{} qid:{}", std::max(0, GetGrade(query.grades, row.id())), query_number);
    // {} is the shortest form that reads back as the same double.
    for (int i = 0; i < row.values_size(); ++i) fmt::format_to(out, " {}:{}", i + 1, row.values(i));
    fmt::format_to(out, " # {} {}\n", EncodeTrecId(query.id), EncodeTrecId(row.id()));
  }
  return lines;
}

void AddJudgedIds(const JudgedQuery& query, v1::ExtractFeaturesRequest& request) {
  for (const auto& [id, grade] : query.grades) {
    // Both forms are added, because the id itself may contain "%20".
    const std::string decoded = DecodeTrecId(id);
    if (ValidateId(id).ok()) request.add_ids(id);
    if (decoded != id && ValidateId(decoded).ok()) request.add_ids(decoded);
  }
}

}  // namespace fieldstone::relevance
