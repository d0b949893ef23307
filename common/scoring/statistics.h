#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "common/base/limits.h"
#include "common/scoring/query_terms.h"

namespace fieldstone {

// Collection statistics over the live documents of a segment, a shard or a collection. They are
// integers, so sums do not depend on the order of addition.
struct Totals {
  uint64_t documents = 0;
  // Per field: the total number of positions, and the number of documents that have at least one.
  std::array<uint64_t, kMaxTextFields> field_length{};
  std::array<uint64_t, kMaxTextFields> field_documents{};

  Totals& operator+=(const Totals& other);
  Totals& operator-=(const Totals& other);
  bool operator==(const Totals&) const = default;
};

// The statistics that one query's scores depend on, apart from the document being scored.
struct Statistics {
  Totals totals;
  // The number of live documents that contain each query term.
  PerTerm<uint64_t> df;

  // Elements missing from `df` count as 0.
  Statistics& operator+=(const Statistics& other);
  bool operator==(const Statistics&) const = default;
};

// Returns the df that each term is scored with. A union's is at least that of each member.
PerTerm<uint64_t> ComputeScoringDfs(const Statistics& collection,
                                    std::span<const TermUnion> unions);

// The weights that every shard scores a query with. The broker computes the logarithms, so that
// shards with different math libraries still agree.
struct QueryWeights {
  static QueryWeights From(const Statistics& collection, std::span<const TermUnion> unions = {});

  Totals totals;
  // Per query term.
  PerTerm<double> idf;
  // The indexes of the terms whose df is 0.
  PerTerm<uint32_t> absent;
};

double ComputeIdf(uint64_t documents, uint64_t df);

}  // namespace fieldstone
