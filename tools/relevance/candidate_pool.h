#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/scoring/evidence.h"
#include "common/scoring/profile.h"
#include "tools/relevance/evaluation.h"

namespace fieldstone::relevance {

// The candidate documents of one query, with the counts needed to rank them under any profile
// without a search. Only searches add candidates: a document added for being relevant would be
// ranked without the unjudged documents ahead of it. Immutable.
class CandidatePool {
 public:
  // Pools the hits of all `searchers`, at least one, and the documents of `previous` if it is
  // given.
  static absl::StatusOr<CandidatePool> Gather(std::span<const Searcher> searchers,
                                              const JudgedQuery& query,
                                              const CandidatePool* previous = nullptr);

  const Totals& totals() const { return evidence_.totals(); }

  // Returns `measure` for the ranking of the candidates under `profile`. It equals that of a real
  // search if the pool contains all of the search's hits.
  double ComputeMeasure(const Profile& profile, const Measure& measure) const;

 private:
  struct Candidate {
    size_t document = 0;
    int grade = 0;
  };

  CandidatePool(QueryEvidence evidence, const JudgedQuery& query);

  QueryEvidence evidence_;
  RelevantHits ideal_;
  std::vector<Candidate> relevant_;
  std::vector<size_t> non_relevant_;
};

}  // namespace fieldstone::relevance
