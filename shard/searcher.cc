#include "shard/searcher.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <optional>
#include <utility>

#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "shard/query/evidence_reader.h"
#include "shard/query/filtered_search.h"
#include "shard/query/search_cost.h"
#include "shard/query/spelling_candidates.h"
#include "shard/query/term_union.h"
#include "shard/query/top_score_collector.h"
#include "shard/query/visible_documents.h"
#include "shard/resources.h"
#include "shard/segment/common_grams.h"
#include "shard/segment/kernels/kernel_dispatch.h"
#include "shard/storage/document_store.h"

namespace fieldstone::shard {

namespace {

// Installs the interrupt callback on the lease's WorkMeter for the lifetime of this object.
class InterruptScope {
 public:
  InterruptScope(PageLease& lease, const ExecutionOptions& execution_options)
      : meter_(lease.meter()) {
    meter_.set_interrupt(&execution_options.interrupt);
  }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() { meter_.set_interrupt(nullptr); }

 private:
  WorkMeter& meter_;
};

// Returns the distinct common grams that every match of `query` contains.
std::vector<std::string> GetRequiredCommonGrams(const CompiledQuery& query,
                                                const Language& language) {
  std::vector<std::string> grams;
  for (const CompiledQuery::Phrase& phrase : query.required)
    AppendCommonGrams(phrase.terms, query.terms, language, grams);
  std::ranges::sort(grams);
  grams.erase(std::ranges::unique(grams).begin(), grams.end());
  return grams;
}

}  // namespace

class Searcher::State {
 public:
  State(std::shared_ptr<const Snapshot> searched_snapshot, const SearchPlan& search_plan)
      : snapshot(std::move(searched_snapshot)),
        plan(search_plan),
        lease(snapshot->resources().page_cache()) {}

  void LookUpTerms() {
    const std::vector<LiveSegment>& segments = snapshot->segments();
    const PerTerm<std::string>& term_texts = plan.query.terms;
    PerTerm<uint64_t> hashes;
    for (const std::string& word : term_texts) hashes.push_back(StableHash(word));
    for (const LiveSegment& live : segments) {
      for (const uint64_t hash : hashes) live.segment->PrefetchSlot(hash, lease);
    }
    statistics.totals = snapshot->totals();
    statistics.df.resize(term_texts.size());
    terms.reserve(segments.size() * term_texts.size());
    for (const LiveSegment& live : segments) {
      for (const uint64_t hash : hashes) live.segment->PrefetchRecord(hash, lease);
    }
    for (const LiveSegment& live : segments) {
      for (size_t i = 0; i < term_texts.size(); ++i) {
        const TermRecord& record =
            terms.emplace_back(SegmentTerm{live.segment->Find(term_texts[i], hashes[i], lease)})
                .record;
        record.list.Prefetch();
      }
    }
    auto term = terms.begin();
    for (const LiveSegment& live : segments) {
      for (size_t i = 0; i < term_texts.size(); ++i) AddToDf(live, i, *term++);
    }
  }

  // Materializes the remaining unions, until `budget` postings have been read.
  void MaterializeUnions(uint64_t budget) {
    const CompiledQuery& query = plan.query;
    const std::vector<LiveSegment>& segments = snapshot->segments();
    unions.resize(segments.size() * query.unions.size());
    unions_pending = false;
    auto owner = unions.begin();
    for (size_t segment_index = 0; segment_index < segments.size(); ++segment_index) {
      for (const TermUnion& term_union : query.unions) {
        if (*owner++ != nullptr) continue;
        std::optional<MaterializedUnion> materialized =
            MaterializeUnion(*segments[segment_index].segment, snapshot->schema(), query,
                             term_union, budget, snapshot->resources().derived_cache(), lease);
        unions_pending = !materialized;
        if (unions_pending) return;
        owner[-1] = std::move(materialized->owner);
        SegmentTerm& segment_term = terms[segment_index * query.terms.size() + term_union.term];
        segment_term.record = materialized->record;
        AddToDf(segments[segment_index], term_union.term, segment_term);
        if (term_union.prefix.empty()) statistics.df[term_union.term] = 0;
      }
    }
  }

  void AddToDf(const LiveSegment& live, size_t term, SegmentTerm& segment_term) {
    const TermRecord& record = segment_term.record;
    if (live.deletions != nullptr)
      segment_term.deleted_count = live.deletions->CountDeleted(record);
    statistics.df[term] += record.list.size() - segment_term.deleted_count;
  }

  void FindVisibleTerms(VisibleDocuments& visible) {
    aggregations->mutable_visible_terms()->Resize(static_cast<int>(plan.query.terms.size()), false);
    for (uint32_t segment_index = 0; segment_index < snapshot->segments().size(); ++segment_index) {
      const SegmentSearch segment_search = GetSegmentSearch(segment_index);
      for (int term = 0; term < std::ssize(segment_search.terms); ++term) {
        if (!aggregations->visible_terms(term) &&
            visible.ContainsAny(segment_index, segment_search.terms[term].record.list))
          aggregations->set_visible_terms(term, true);
      }
    }
  }

  absl::Status RunSpellcheck(const QueryWeights& weights, SearchState& search) {
    const v1::SearchOptions& options = *plan.options;
    if (!options.report_visible_terms() && options.spellcheck_tokens().empty())
      return absl::OkStatus();
    VisibleDocuments visible(*snapshot, search);
    if (options.report_visible_terms()) FindVisibleTerms(visible);
    for (const v1::SpellcheckToken& token : options.spellcheck_tokens()) {
      v1::SpellingCandidates& candidates = *aggregations->add_spelling_candidates();
      // The statistics include filtered-out documents, so they must not be used under a filter. The
      // broker discards the candidates of a token that is visible on another shard.
      const bool is_unknown = options.report_visible_terms()
                                  ? !aggregations->visible_terms(static_cast<int>(token.term()))
                                  : std::ranges::count(weights.absent, token.term()) > 0;
      if (is_unknown)
        RETURN_IF_ERROR(
            FindSpellingCandidates(*snapshot, visible, token.word(), search, candidates));
    }
    return absl::OkStatus();
  }

  SearchState MakeSearchState(const Totals& totals, const ExecutionOptions& execution_options) {
    return {.plan = plan,
            .kernels = execution_options.kernels != nullptr ? *execution_options.kernels
                                                            : GetDefaultKernels(),
            .similarity = Similarity(plan.profile, totals),
            .lease = lease,
            .derived_cache = snapshot->resources().derived_cache(),
            .top_k = TopKQueue(plan.k, execution_options.floor, snapshot->segments(), lease)};
  }

  SegmentSearch GetSegmentSearch(uint32_t segment_index) const {
    const size_t count = plan.query.terms.size();
    const LiveSegment& live = snapshot->segments()[segment_index];
    return {*live.segment, live.deletions.get(), segment_index,
            std::span(terms).subspan(segment_index * count, count)};
  }

  // Returns NOT_FOUND if the snapshot has no live document with `id`.
  absl::StatusOr<DocAddress> FindDocument(const std::string& id) {
    ASSIGN_OR_RETURN(const uint64_t sequence, snapshot->documents()->GetSequence(id));
    for (uint32_t segment_index = 0; segment_index < snapshot->segments().size(); ++segment_index) {
      const LiveSegment& live = snapshot->segments()[segment_index];
      const std::optional<uint32_t> document = live.segment->FindSequence(sequence, lease);
      if (document && live.IsLive(*document)) return DocAddress{segment_index, *document};
    }
    return absl::NotFoundError("");
  }

  // Calls `visit` with each segment that may have a match.
  template <typename Visit>
  void ForEachSegment(Visit visit) {
    for (uint32_t segment_index = 0; segment_index < snapshot->segments().size(); ++segment_index) {
      constexpr uint64_t kUnitsPerTerm = 64;
      if (!lease.meter().Charge(kUnitsPerTerm * plan.query.terms.size())) return;
      const SegmentSearch search = GetSegmentSearch(segment_index);
      const auto is_in_segment = [&](const CompiledQuery::Clause& clause) {
        return !search.terms[clause.term].record.list.empty();
      };
      const bool match_all = plan.options != nullptr && plan.options->match_all();
      if (match_all || std::ranges::any_of(plan.query.scored, is_in_segment)) visit(search);
    }
  }

  const std::shared_ptr<const Snapshot> snapshot;
  const SearchPlan& plan;
  PageLease lease;
  // Indexed by segment, then by query term.
  absl::InlinedVector<SegmentTerm, 6> terms;
  Statistics statistics;
  uint64_t documents_scored = 0;
  // Indexed by segment, then by union of the query; null if not yet materialized.
  std::vector<DerivedCache::Handle> unions;
  bool unions_pending = false;
  // Null unless the plan has options.
  std::unique_ptr<v1::ShardAggregations> aggregations;
  std::unique_ptr<std::deque<std::string>> sort_keys;
};

absl::StatusOr<Searcher> Searcher::Open(std::shared_ptr<const Snapshot> snapshot,
                                        const SearchPlan& plan) {
  auto state = std::make_unique<State>(std::move(snapshot), plan);
  state->snapshot->resources().searches().Add(1);
  state->LookUpTerms();
  constexpr uint64_t kMaxInlineUnionPostings = 10'000;
  if (!plan.query.unions.empty()) state->MaterializeUnions(kMaxInlineUnionPostings);
  RETURN_IF_ERROR(state->lease.status());
  return Searcher(std::move(state));
}

Searcher::Searcher(std::unique_ptr<State> state) : state_(std::move(state)) {}
Searcher::Searcher(Searcher&&) noexcept = default;
Searcher& Searcher::operator=(Searcher&&) noexcept = default;
Searcher::~Searcher() = default;

const std::shared_ptr<const Snapshot>& Searcher::snapshot() const { return state_->snapshot; }
const Statistics& Searcher::statistics() const { return state_->statistics; }
uint64_t Searcher::documents_scored() const { return state_->documents_scored; }

v1::ShardAggregations& Searcher::aggregations() { return *state_->aggregations; }

absl::StatusOr<bool> Searcher::Prepare(const ExecutionOptions& execution_options) {
  if (!state_->unions_pending) return false;
  const InterruptScope scope(state_->lease, execution_options);
  const Statistics before = state_->statistics;
  state_->MaterializeUnions(UINT64_MAX);
  RETURN_IF_ERROR(state_->lease.status());
  return state_->statistics != before;
}

bool Searcher::IsExpensive() const {
  return state_->unions_pending || EstimateCost(*state_->snapshot, state_->plan, state_->statistics,
                                                state_->terms) > std::chrono::milliseconds(1);
}

absl::StatusOr<std::vector<Hit>> Searcher::Search(const QueryWeights& weights,
                                                  const ExecutionOptions& execution_options) {
  const Snapshot& snapshot = *state_->snapshot;
  const SearchPlan& plan = state_->plan;
  const InterruptScope scope(state_->lease, execution_options);
  SearchState search = state_->MakeSearchState(weights.totals, execution_options);
  for (const double idf : weights.idf)
    search.term_weights.push_back(search.similarity.ComputeTermWeight(idf));
  const std::optional<int> title = snapshot.schema().title_field();
  if (title && search.similarity.IsFieldSearched(*title)) search.title_field = title;
  search.common_grams = GetRequiredCommonGrams(plan.query, snapshot.schema().language());

  std::vector<Hit> hits;
  if (plan.options == nullptr) {
    TopScoreCollector collector(search, execution_options.evaluation);
    state_->ForEachSegment([&](const SegmentSearch& segment_search) {
      collector.Collect(segment_search, std::nullopt);
    });
    RETURN_IF_ERROR(state_->lease.status());
    hits = collector.Serialize();
  } else {
    state_->aggregations = std::make_unique<v1::ShardAggregations>();
    state_->sort_keys = std::make_unique<std::deque<std::string>>();
    const std::unique_ptr<Collector> collector =
        CreateCollector(search, execution_options.evaluation, *state_->sort_keys);
    const AggregatorList aggregators = CreateAggregators(*plan.options, snapshot.schema());
    state_->ForEachSegment([&](const SegmentSearch& segment_search) {
      SearchFiltered(search, segment_search, *collector, aggregators);
    });
    RETURN_IF_ERROR(state_->lease.status());
    for (const auto& aggregator : aggregators) aggregator->Serialize(*state_->aggregations);
    hits = collector->Serialize();
    RETURN_IF_ERROR(state_->RunSpellcheck(weights, search));
  }
  state_->documents_scored += search.documents_scored;
  RETURN_IF_ERROR(state_->lease.status());
  return hits;
}

absl::StatusOr<std::vector<fieldstone::v1::DocumentEvidence>> Searcher::GatherEvidence(
    std::span<const Hit> hits, std::span<const std::string> ids,
    const ExecutionOptions& execution_options) {
  const Snapshot& snapshot = *state_->snapshot;
  const InterruptScope scope(state_->lease, execution_options);
  SearchState search = state_->MakeSearchState(snapshot.totals(), execution_options);
  std::vector<std::optional<EvidenceReader>> readers(snapshot.segments().size());
  const auto get_reader = [&](uint32_t segment) -> EvidenceReader& {
    std::optional<EvidenceReader>& reader = readers[segment];
    return reader ? *reader
                  : reader.emplace(search, snapshot.schema(), state_->GetSegmentSearch(segment));
  };
  std::vector<fieldstone::v1::DocumentEvidence> evidence;
  evidence.reserve(hits.size() + ids.size());
  for (const Hit& hit : hits) {
    if (!search.ChargeWork()) break;
    const auto [segment, document] = std::bit_cast<DocAddress>(hit.address);
    evidence.push_back(get_reader(segment).Read(document));
  }
  for (const std::string& id : ids) {
    if (!search.PollInterrupt()) break;
    const absl::StatusOr<DocAddress> address = state_->FindDocument(id);
    if (absl::IsNotFound(address.status())) continue;
    RETURN_IF_ERROR(address.status());
    EvidenceReader& reader = get_reader(address->segment);
    evidence.push_back(reader.Read(address->document));
    evidence.back().set_mismatch(reader.FindMismatch());
  }
  RETURN_IF_ERROR(state_->lease.status());
  return evidence;
}

}  // namespace fieldstone::shard
