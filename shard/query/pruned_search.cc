#include "shard/query/pruned_search.h"

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shard/query/boost.h"
#include "shard/query/candidate_queue.h"
#include "shard/query/derived_impacts.h"
#include "shard/query/document_scorer.h"
#include "shard/query/score_bounds.h"
#include "shard/query/title_matches.h"

namespace fieldstone::shard {
namespace {

using TitleFilter = DocumentScorer::TitleFilter;
constexpr size_t kScoringBatchSize = DocumentScorer::kBatchSize;

// Buffers that a thread's searches reuse.
struct PruningWorkspace {
  // Valid until the next Reset().
  std::string& NewBuffer() {
    if (buffers_used == buffers.size()) buffers.emplace_back();
    return buffers[buffers_used++];
  }

  void Reset() {
    constexpr size_t kMaxRetainedBuffers = 64;
    if (buffers.size() > kMaxRetainedBuffers) buffers.resize(kMaxRetainedBuffers);
    buffers_used = 0;
    derived.clear();
    lists.clear();
  }

  std::deque<std::string> buffers;
  size_t buffers_used = 0;
  std::vector<DerivedCache::Handle> derived;
  std::vector<RangeIndex> term_indexes;
  std::vector<WeightedList> lists;
  Impacts title_matches;
  CandidateQueue ranges;
  CandidateQueue documents;
};

// Calls `visit` with consecutive chunks of at most `size` items, until it returns false.
template <typename T, typename Visit>
void ForEachChunk(std::span<const T> items, size_t size, Visit visit) {
  for (size_t first = 0; first < items.size(); first += size) {
    if (!visit(items.subspan(first, std::min(size, items.size() - first)))) return;
  }
}

}  // namespace

// The search of one segment.
class PrunedSearch::SegmentPass {
 public:
  SegmentPass(const PrunedSearch& owner, const SegmentSearch& search, PruningWorkspace& workspace)
      : owner_(owner),
        state_(owner.state_),
        kernels_(state_.kernels),
        search_(search),
        workspace_(workspace),
        scorer_(state_, search) {}

  void Run(ImpactDrift drift) {
    workspace_.Reset();
    workspace_.term_indexes.resize(search_.terms.size());
    for (const int term : scorer_.terms()) {
      workspace_.term_indexes[term] =
          search_.terms[term].record.list.GetOrBuildIndex(workspace_.NewBuffer());
    }
    const std::optional<BoundScale> scale = PrepareLists(drift);
    if (!scale) return;
    if (state_.title_field && state_.plan.profile.exact_title_first) {
      ScoreExactTitles(*state_.title_field);
    }
    VisitRanges(*scale);
  }

 private:
  // Fills in the workspace's lists, and raises the threshold from their top impacts. Returns
  // nullopt if no document can match.
  std::optional<BoundScale> PrepareLists(ImpactDrift drift) {
    const CompiledQuery& query = state_.plan.query;
    const Segment& segment = search_.segment;

    const bool any_term_matches = query.required.empty() && query.excluded.empty() &&
                                  !search_.has_filter && state_.top_k.accepts_all();
    const SaturationBound term_bound = SaturationBound::FromDrift(drift);

    const bool can_use_stored_impacts =
        HaveSameImpacts(state_.plan.profile, segment.impact_profile());
    PerTerm<std::pair<double, SaturationBound>> weights;
    for (const std::string& gram : state_.common_grams) {
      const ImpactList documents = search_.FindCommonGram(gram, state_.lease);
      if (documents.empty()) return std::nullopt;
      weights.emplace_back(0, SaturationBound());
      workspace_.lists.push_back(
          {.index = documents.GetOrBuildIndex(workspace_.NewBuffer()), .required = true});
    }
    for (const TermConstraint& constraint : owner_.constraints_) {
      if (!state_.lease.status().ok()) return std::nullopt;
      const SegmentTerm& term = search_.terms[constraint.term];
      // A stored list includes postings in fields that are not searched, which must not exclude a
      // document.
      const bool use_stored = can_use_stored_impacts && constraint.field == kAnyField &&
                              (!constraint.excluded || state_.similarity.AreAllFieldsSearched());
      const ImpactList& list = use_stored || term.record.list.empty()
                                   ? term.record.list
                                   : GetDerivedImpacts(term.record, constraint.field);
      if (list.empty()) {
        if (constraint.required) return std::nullopt;
        continue;
      }
      const double weight = constraint.weight * state_.similarity.max_impact();
      weights.emplace_back(weight, term_bound);
      workspace_.lists.push_back({.index = use_stored
                                               ? workspace_.term_indexes[constraint.term]
                                               : list.GetOrBuildIndex(workspace_.NewBuffer()),
                                  .required = constraint.required,
                                  .excluded = constraint.excluded});
      if (any_term_matches) {
        const uint8_t impact = list.GetImpactAtRank(state_.top_k.k() + term.deleted_count);
        state_.top_k.RaiseThreshold(
            EncodeRank({.score = weight * GetMinSaturation(impact, drift)}));
      }
    }
    if (const std::optional<RangeIndex> titles = BuildTitleBonusIndex()) {
      weights.emplace_back(state_.plan.profile.title_bonus, SaturationBound());
      workspace_.lists.push_back({.index = *titles});
    }

    if (search_.boost != nullptr && !weights.empty()) {
      const ImpactList& boost_impacts =
          workspace_.derived.emplace_back(search_.boost->GetBounds(state_.derived_cache))->list;
      if (!boost_impacts.empty()) {
        weights.emplace_back(search_.boost->weight(), SaturationBound());
        workspace_.lists.push_back(
            {.index = boost_impacts.GetOrBuildIndex(workspace_.NewBuffer())});
      }
    }
    double max_score = 0;
    for (const auto& [weight, saturation] : weights)
      max_score += weight * (saturation.slope + saturation.intercept);
    if (max_score == 0) return std::nullopt;
    const BoundScale scale(max_score);
    for (size_t i = 0; i < weights.size(); ++i) {
      if (weights[i].first > 0)
        scale.SetListWeight(weights[i].first, weights[i].second, workspace_.lists[i]);
    }
    return scale;
  }

  const ImpactList& GetDerivedImpacts(const TermRecord& record, int field) {
    workspace_.derived.push_back(DeriveImpacts(search_.segment, record, state_.plan.profile, field,
                                               state_.derived_cache, state_.lease));
    return workspace_.derived.back()->list;
  }

  // The title bonus is bounded like another term, whose list has the documents that may get it.
  std::optional<RangeIndex> BuildTitleBonusIndex() {
    const PerTerm<int>& terms = state_.plan.query.title_terms;
    if (!state_.title_field || state_.plan.profile.title_bonus == 0) return std::nullopt;
    if (terms.size() == 1) {
      const ImpactList& titles = search_.terms[terms[0]].record.title_list;
      if (titles.empty()) return std::nullopt;
      return titles.GetOrBuildIndex(workspace_.NewBuffer());
    }
    FindTitleMatches(search_, terms, state_.lease.meter(), workspace_.title_matches);
    if (workspace_.title_matches.documents.empty()) return std::nullopt;
    return BuildRangeIndex(workspace_.title_matches, search_.segment.block_count(),
                           workspace_.NewBuffer());
  }

  // Exact title matches rank first regardless of score, so score bounds cannot find them.
  void ScoreExactTitles(int title_field) {
    const PerTerm<int>& words = state_.plan.query.exact_title;
    FindTitleMatches(search_, words, state_.lease.meter(), workspace_.title_matches);
    std::vector<uint32_t>& documents = workspace_.title_matches.documents;
    std::erase_if(documents, [&](uint32_t document) {
      if (!state_.lease.meter().Charge(4)) return true;
      Row lengths;
      search_.segment.ReadLengths(document, state_.lease, lengths);
      return lengths[title_field] != words.size() || search_.IsHidden(document);
    });
    ForEachChunk<uint32_t>(documents, kScoringBatchSize, [&](std::span<const uint32_t> batch) {
      return Score(batch, TitleFilter::kExactTitles);
    });
  }

  void VisitRanges(const BoundScale& scale) {
    const auto threshold = [&] { return scale.ToThreshold(state_.top_k.threshold()); };
    if (threshold() > 0xffff) return;
    const uint32_t blocks = search_.segment.block_count();
    if (!state_.lease.meter().Charge(workspace_.lists.size() * blocks)) return;
    const size_t k = state_.top_k.k();
    CandidateQueue& ranges = workspace_.ranges;
    Candidate* const candidates = ranges.Reserve(size_t{blocks} * kFanOut);
    size_t count = kernels_.bound_ranges(workspace_.lists.data(), workspace_.lists.size(), blocks,
                                         threshold(), candidates);
    if (search_.has_filter) {
      size_t kept = 0;
      for (const Candidate range : std::span(candidates, count)) {
        candidates[kept] = range;
        kept += search_.hidden[range & 0xffff] != ~uint64_t{0} ? 1 : 0;
      }
      count = kept;
    }
    ranges.Start(count, k);
    const size_t chunk_size = std::clamp<size_t>(2 * k, 128, Kernels::kMaxRanges);
    while (state_.ChargeWork()) {
      const std::span<const Candidate> group = ranges.Next(kernels_, threshold());
      if (group.empty()) return;
      ForEachChunk(group, chunk_size, [&](std::span<const Candidate> chunk) {
        VisitDocuments(chunk, scale);
        return state_.ChargeWork(workspace_.lists.size() * chunk.size());
      });
    }
  }

  void VisitDocuments(std::span<const Candidate> ranges, const BoundScale& scale) {
    const auto threshold = [&] { return scale.ToThreshold(state_.top_k.threshold()); };
    CandidateQueue& documents = workspace_.documents;
    documents.Start(
        kernels_.bound_documents(workspace_.lists.data(), workspace_.lists.size(), ranges.data(),
                                 ranges.size(), search_.hidden, threshold(),
                                 documents.Reserve(ranges.size() * kFanOut)),
        state_.top_k.k());
    while (state_.ChargeWork()) {
      const std::span<const Candidate> group = documents.Next(kernels_, threshold());
      if (group.empty()) return;
      ForEachChunk(group, kScoringBatchSize, [&](std::span<const Candidate> chunk) {
        const uint32_t min_bound = threshold();
        std::array<uint32_t, kScoringBatchSize> batch;
        size_t count = 0;
        for (const Candidate candidate : chunk) {
          const uint32_t slot = candidate & 0xffff;
          batch[count] = (ranges[slot / kFanOut] & 0xffff) * kFanOut + slot % kFanOut;
          count += candidate >> 16 >= min_bound ? 1 : 0;
        }
        return Score({batch.data(), count}, TitleFilter::kOtherTitles);
      });
    }
  }

  // Returns false if the search has failed or been interrupted.
  bool Score(std::span<const uint32_t> documents, TitleFilter title_filter) {
    for (const int term : scorer_.terms()) {
      kernels_.locate(workspace_.term_indexes[term], documents.data(), documents.size(),
                      scorer_.postings(term));
    }
    scorer_.Score(documents, title_filter);
    return state_.ChargeWork(scorer_.terms().size() * documents.size());
  }

  const PrunedSearch& owner_;
  SearchState& state_;
  const Kernels& kernels_;
  const SegmentSearch& search_;
  PruningWorkspace& workspace_;
  DocumentScorer scorer_;
};

PrunedSearch::PrunedSearch(SearchState& state) : state_(state) {
  const CompiledQuery& query = state.plan.query;
  for (const auto& [term, field] : query.scored) {
    GetOrAddConstraint(term, field).weight += state.term_weights[term];
  }
  for (const CompiledQuery::Phrase& phrase : query.required) {
    for (const int term : phrase.terms) GetOrAddConstraint(term, phrase.field).required = true;
  }
  for (const CompiledQuery::Phrase& phrase : query.excluded) {
    if (phrase.terms.size() == 1) GetOrAddConstraint(phrase.terms[0], phrase.field).excluded = true;
  }
}

PrunedSearch::TermConstraint& PrunedSearch::GetOrAddConstraint(int term, int field) {
  for (TermConstraint& constraint : constraints_) {
    if (constraint.term == term && constraint.field == field) return constraint;
  }
  return constraints_.emplace_back(TermConstraint{term, field});
}

bool PrunedSearch::IsBelowThreshold(const SegmentSearch& search, ImpactDrift drift) const {
  const Profile& profile = state_.plan.profile;
  if (search.boost != nullptr || !HaveSameImpacts(profile, search.segment.impact_profile()))
    return false;
  const auto in_titles = [&](int term) { return !search.terms[term].record.title_list.empty(); };
  const CompiledQuery& query = state_.plan.query;
  if (profile.exact_title_first && std::ranges::all_of(query.exact_title, in_titles)) return false;
  double max_score = std::ranges::all_of(query.title_terms, in_titles) ? profile.title_bonus : 0;
  const SaturationBound bound = SaturationBound::FromDrift(drift);
  for (const TermConstraint& constraint : constraints_) {
    const ImpactList& list = search.terms[constraint.term].record.list;
    if (list.empty()) continue;
    const double saturation =
        constraint.field == kAnyField ? list.GetMaxImpact() / double{kMaxImpact} : 1;
    max_score += constraint.weight * state_.similarity.max_impact() *
                 (bound.slope * saturation + bound.intercept);
  }
  constexpr double kRoundingMargin = 1 + 1e-9;
  return EncodeRank({.score = max_score * kRoundingMargin}) < state_.top_k.threshold();
}

void PrunedSearch::Search(const SegmentSearch& search) {
  const Segment& segment = search.segment;
  const ImpactDrift drift = state_.similarity.ComputeDriftFrom(
      Similarity(state_.plan.profile, segment.impact_totals()), segment.totals());
  // Setup dominates the cost for a small segment. A large one is rarely below the threshold.
  constexpr uint32_t kMaxBlocksForEarlyExit = 8;
  if (segment.block_count() <= kMaxBlocksForEarlyExit && IsBelowThreshold(search, drift)) return;
  thread_local PruningWorkspace workspace;
  SegmentPass(*this, search, workspace).Run(drift);
}

}  // namespace fieldstone::shard
