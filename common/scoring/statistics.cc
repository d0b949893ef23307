#include "common/scoring/statistics.h"

#include <algorithm>
#include <cmath>

namespace fieldstone {

Totals& Totals::operator+=(const Totals& other) {
  documents += other.documents;
  for (int field = 0; field < kMaxTextFields; ++field) {
    field_length[field] += other.field_length[field];
    field_documents[field] += other.field_documents[field];
  }
  return *this;
}

Totals& Totals::operator-=(const Totals& other) {
  documents -= other.documents;
  for (int field = 0; field < kMaxTextFields; ++field) {
    field_length[field] -= other.field_length[field];
    field_documents[field] -= other.field_documents[field];
  }
  return *this;
}

Statistics& Statistics::operator+=(const Statistics& other) {
  totals += other.totals;
  if (df.size() < other.df.size()) df.resize(other.df.size());
  for (size_t term = 0; term < other.df.size(); ++term) df[term] += other.df[term];
  return *this;
}

PerTerm<uint64_t> ComputeScoringDfs(const Statistics& collection,
                                    std::span<const TermUnion> unions) {
  PerTerm<uint64_t> dfs = collection.df;
  for (const TermUnion& term_union : unions) {
    for (const int member : term_union.members)
      dfs[term_union.term] = std::max(dfs[term_union.term], dfs[member]);
  }
  return dfs;
}

QueryWeights QueryWeights::From(const Statistics& collection, std::span<const TermUnion> unions) {
  QueryWeights weights{.totals = collection.totals};
  for (const uint64_t df : ComputeScoringDfs(collection, unions)) {
    if (df == 0) weights.absent.push_back(weights.idf.size());
    weights.idf.push_back(ComputeIdf(collection.totals.documents, df));
  }
  return weights;
}

double ComputeIdf(uint64_t documents, uint64_t df) {
  const auto n = static_cast<double>(documents);
  const auto doc_freq = static_cast<double>(df);
  return std::log(1 + (n - doc_freq + 0.5) / (doc_freq + 0.5));
}

}  // namespace fieldstone
