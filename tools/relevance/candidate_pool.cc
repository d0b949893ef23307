#include "tools/relevance/candidate_pool.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "common/base/status_macros.h"
#include "common/scoring/hit.h"

namespace fieldstone::relevance {

absl::StatusOr<CandidatePool> CandidatePool::Gather(std::span<const Searcher> searchers,
                                                    const JudgedQuery& query,
                                                    const CandidatePool* previous) {
  std::set<std::string> ids;
  for (size_t document = 0; previous != nullptr && document < previous->evidence_.size();
       ++document) {
    ids.insert(previous->evidence_.id(document));
  }
  for (const Searcher& searcher : searchers.subspan(1)) {
    ASSIGN_OR_RETURN(const v1::SearchResponse response, searcher.Search(query));
    for (const v1::Hit& hit : response.hits()) ids.insert(hit.id());
  }
  // One call fetches all counts, so that they share their statistics even during writes.
  const Searcher& first = searchers.front();
  v1::GatherEvidenceRequest request;
  *request.mutable_search() = first.MakeRequest(query);
  request.mutable_ids()->Add(ids.begin(), ids.end());
  ASSIGN_OR_RETURN(const auto response, first.client->GatherEvidence(request, first.timeout));
  ASSIGN_OR_RETURN(QueryEvidence evidence, QueryEvidence::FromProto(response.evidence()));
  return CandidatePool(std::move(evidence), query);
}

CandidatePool::CandidatePool(QueryEvidence evidence, const JudgedQuery& query)
    : evidence_(std::move(evidence)), ideal_(MakeIdealRanking(query.grades)) {
  for (size_t document = 0; document < evidence_.size(); ++document) {
    if (!evidence_.mismatch(document).empty() || query.DropsHit(evidence_.id(document))) continue;
    if (const int grade = GetGrade(query.grades, evidence_.id(document)); grade > 0) {
      relevant_.push_back({.document = document, .grade = grade});
    } else {
      non_relevant_.push_back(document);
    }
  }
}

double CandidatePool::ComputeMeasure(const Profile& profile, const Measure& measure) const {
  if (relevant_.empty()) return 0;
  absl::InlinedVector<Rank, 128> ranks(evidence_.size());
  evidence_.Score(profile, {ranks.data(), ranks.size()});
  const auto ranks_before = [&](size_t a, size_t b) {
    return RanksBefore({.rank = ranks[a], .id = evidence_.id(a)},
                       {.rank = ranks[b], .id = evidence_.id(b)});
  };

  // Only the relevant documents are sorted. The others are counted into the gaps between them.
  absl::InlinedVector<Candidate, 32> sorted(relevant_.begin(), relevant_.end());
  std::ranges::sort(sorted, ranks_before, &Candidate::document);
  sorted.resize(std::min<size_t>(sorted.size(), measure.cutoff));
  absl::InlinedVector<RelevantHit, 32> relevant_hits(sorted.size());
  for (const size_t other : non_relevant_) {
    if (!ranks_before(other, sorted.back().document)) continue;
    const auto* const next =
        std::ranges::upper_bound(sorted, other, ranks_before, &Candidate::document);
    ++relevant_hits[next - sorted.begin()].rank;
  }
  int rank = 0;
  for (size_t i = 0; i < relevant_hits.size(); ++i) {
    rank += relevant_hits[i].rank + 1;
    relevant_hits[i] = {.rank = rank, .grade = sorted[i].grade};
  }
  return measure.Compute({relevant_hits.data(), relevant_hits.size()}, ideal_);
}

}  // namespace fieldstone::relevance
