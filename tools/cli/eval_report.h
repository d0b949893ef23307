#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/base/json_object.h"
#include "tools/relevance/comparison.h"
#include "tools/relevance/judgments.h"
#include "tools/relevance/measures.h"

namespace fieldstone::cli {

// The relevant hits of each query under one profile, scorer or run.
struct Ranking {
  std::string name;
  std::vector<relevance::RelevantHits> relevant_hits;
};

// Prints what `eval` measured. Each ranking after the first is compared with the first.
struct EvalReport {
  void PrintTables() const;
  void PrintJson() const;

  std::span<const relevance::JudgedQuery> queries;
  std::span<const Ranking> rankings;
  std::span<const relevance::Measure> shown;
  std::span<const relevance::Measure> compared;
  bool per_query = false;
};

// Returns the shortest decimal that parses back to `value`.
std::string FormatJsonNumber(double value);

// Adds the keys "difference", "pValue", "won" and "lost" to `object`.
void AddComparison(const relevance::Comparison& comparison, JsonObject& object);

// Format a number with four decimals. A difference always has a sign.
std::string FormatValue(double value);
std::string FormatDifference(double difference);

}  // namespace fieldstone::cli
