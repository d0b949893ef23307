#include "broker/search/search_coordinator.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/catalog/collection_visibility.h"
#include "broker/search/hit_formatter.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "common/query/aggregations.h"
#include "common/query/plan_codec.h"
#include "common/rpc/admission/worker_queue.h"
#include "common/telemetry/trace.h"

namespace fieldstone::broker {
namespace {

// Returns whether `error` is specific to one shard, so that the others could respond without it.
bool IsShardLocalError(const absl::Status& error) {
  return !absl::IsInvalidArgument(error) && !absl::IsResourceExhausted(error) &&
         !absl::IsCancelled(error);
}

double GetSecondsSinceEpoch() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

SearchCoordinator::SearchCoordinator(Cluster& cluster, Executor& executor, ThreadPool* workers,
                                     std::function<void(absl::Status)> on_done)
    : cluster_(cluster), executor_(executor), workers_(workers), on_done_(std::move(on_done)) {
  EnsureShardStates(cluster.shards.size());
}

void SearchCoordinator::EnsureShardStates(int shard_count) {
  for (int shard = static_cast<int>(context_.shards.size()); shard < shard_count; ++shard) {
    context_.shards.push_back(
        {.search = cluster_.shards.client(shard).NewSearch(
             {.executor = &executor_, .workers = workers_, .on_step_done = [this, shard] {
                OnShardStepDone(shard);
              }})});
  }
}

void SearchCoordinator::Start(const v1::SearchRequest& request, Clock::duration timeout,
                              v1::SearchResponse& response, ScoreDetailCollector* score_details) {
  response.Clear();
  response_ = &response;
  const Deadline now = Clock::now();
  context_.deadline = now + timeout;
  timer_.Start(request, now);
  context_.request = &request;
  if (score_details == nullptr && request.explain()) {
    owned_score_details_ = std::make_unique<ScoreDetailCollector>();
    score_details = owned_score_details_.get();
  }
  context_.score_details = score_details;
  job_ = {.deadline = context_.deadline,
          .evidence = score_details != nullptr,
          .traceparent = telemetry::thread_trace.parent,
          .tracestate = telemetry::thread_trace.state,
          .report_work_time = request.timings()};
  if (score_details != nullptr) job_.evidence_ids = score_details->ids;

  catalog_fetch_count_ = 0;
  round_count_ = 0;

  // Admission comes first, so that no ranking is wasted on a search whose fetch would be rejected.
  if (workers_ != nullptr && NeedsDocuments(request)) {
    absl::Status admission = overload::GetFetchQueue().Admit(nullptr, context_.deadline);
    if (!admission.ok()) return Finish(std::move(admission));
  }
  context_.pagination.reset();
  if (Pagination::IsRequested(request)) {
    absl::StatusOr<Pagination> pagination =
        Pagination::FromRequest(request, GetSecondsSinceEpoch());
    if (!pagination.ok()) return Finish(pagination.status());
    context_.pagination = *std::move(pagination);
  }
  cluster_.catalog.GetCachedView(view_);
  const auto* collection = view_ && view_->IsCurrent() ? FindCollection() : nullptr;
  if (collection == nullptr) return FetchCatalog();
  StartPlanning(*collection);
}

const ClusterView::Collection* SearchCoordinator::FindCollection() const {
  const ClusterView::Collection* const by_name =
      view_->FindCollection(context_.request->collection());
  if (!IsLaterPage()) return by_name;
  // The token is untrusted: a caller can put any collection id in it.
  const ClusterView::Collection* const by_id =
      view_->FindCollectionById(context_.pagination->collection_id());
  return by_id == by_name || !CollectionsArePrivate() ? by_id : nullptr;
}

void SearchCoordinator::Cancel() {
  AbortSearch(absl::CancelledError("the caller cancelled the search"));
}

void SearchCoordinator::FetchCatalog() {
  EndShardSearches();
  if (++catalog_fetch_count_ > CatalogClient::kMaxAttempts)
    return Finish(CatalogClient::MakeTooManyAttemptsError());
  cluster_.catalog.FetchViewAsync([this](const absl::StatusOr<ClusterViewPtr>& view) {
    executor_.Post([this, view] {
      error_.Update(view.status());
      if (!error_.ok()) return Finish(error_);
      view_ = *view;
      if (const ClusterView::Collection* collection = FindCollection())
        return StartPlanning(*collection);
      const bool was_deleted = IsLaterPage() && view_->CheckCatalogIsLatest().ok();
      Finish(was_deleted ? PageTokenExpiredError("the collection has been deleted or re-indexed")
                         : view_->MakeNotFoundError(context_.request->collection()));
    });
  });
}

absl::Status SearchCoordinator::BuildPlan(const ClusterView::Collection& collection) {
  const v1::SearchRequest& request = *context_.request;
  std::optional<Pagination>& pagination = context_.pagination;
  context_.schema = &collection.settings.schema;
  SearchPlan& plan = context_.plan.emplace();
  job_.plan = &plan;
  double now = 0;
  if (request.has_boost()) now = pagination ? pagination->now() : GetSecondsSinceEpoch();
  RETURN_IF_ERROR(PlanSearch(request, collection.settings, plan, now, context_.deadline));
  if (NeedsDocuments(request)) RETURN_IF_ERROR(ValidateHitFormat(request, *context_.schema));
  if (context_.score_details != nullptr) {
    if (request.has_filter()) plan.options->set_report_visible_terms(true);
    RETURN_IF_ERROR(context_.score_details->CheckSize(plan, request.explain()));
  }
  if (!pagination) return absl::OkStatus();
  RETURN_IF_ERROR(pagination->ApplyToPlan(collection, plan));
  for (int shard = 0; shard < collection.shard_count() && IsLaterPage(); ++shard) {
    if (pagination->GetLease(shard) == 0)
      context_.shards[shard].exclusion_cause = absl::UnavailableError("left out of the first page");
  }
  return absl::OkStatus();
}

void SearchCoordinator::StartPlanning(const ClusterView::Collection& collection) {
  catalog_changed_ = false;
  EnsureShardStates(collection.shard_count());
  // Parsing thousands of filter or facet values would block the executor.
  constexpr size_t kMaxInlinePlanBytes = 4 << 10;
  const v1::SearchRequest& request = *context_.request;
  const bool may_have_values = request.has_filter() || RequestsAggregations(request);
  if (workers_ == nullptr || !may_have_values || request.ByteSizeLong() <= kMaxInlinePlanBytes)
    return BeginShardSearches(collection, BuildPlan(collection));
  overload::GetFetchQueue().Submit(*workers_, nullptr, [this, &collection] {
    executor_.Post([this, &collection, status = BuildPlan(collection)] {
      BeginShardSearches(collection, status);
    });
  });
}

void SearchCoordinator::BeginShardSearches(const ClusterView::Collection& collection,
                                           absl::Status plan_status) {
  if (!plan_status.ok()) {
    // The error may be due to cached settings that have since changed.
    const bool may_be_stale =
        catalog_fetch_count_ == 0 &&
        (absl::IsInvalidArgument(plan_status) || absl::IsFailedPrecondition(plan_status) ||
         absl::IsNotFound(plan_status));
    return may_be_stale ? FetchCatalog() : Finish(std::move(plan_status));
  }
  if (cluster_.shards.has_remote_shards()) {
    EncodePlan(*context_.plan, encoded_plan_);
    job_.encoded_plan = encoded_plan_;
  }
  context_.shard_numbers = cluster_.shards.first_numbers(collection.shard_count());
  active_shard_count_ = static_cast<int>(std::ranges::count_if(
      context_.shard_numbers, [this](int shard) { return context_.shards[shard].is_active(); }));
  if (active_shard_count_ == 0) return Finish(context_.shards[0].exclusion_cause);
  for (const int shard : context_.shard_numbers) {
    const ShardState& state = context_.shards[shard];
    if (!state.is_active()) continue;
    const uint64_t lease = context_.pagination ? context_.pagination->GetLease(shard) : 0;
    if (const absl::Status& error = view_->shards[shard].state_error; !error.ok()) [[unlikely]] {
      HandleShardError(shard, error);
    } else if (const absl::Status status =
                   state.search->Begin(collection.targets[shard], job_, lease);
               !status.ok()) [[unlikely]] {
      HandleShardError(shard, cluster_.shards.AnnotateWithShard(shard, status));
    }
  }
  statistics_changed_ = false;
  if (!RetryOrFail()) RunRankRound();
}

void SearchCoordinator::RunRankRound() {
  // Two rounds suffice unless a shard fails, or is so slow that the others' snapshot pins expire.
  if (++round_count_ > 2) job_.hold_snapshots = true;
  statistics_changed_ = false;
  context_.top_hits.Reset(context_.plan->k);
  context_.weights = QueryWeights::From(context_.SumStatistics(), context_.plan->query.unions);
  RunStep(Step::kRank, [this](const ShardState& state) {
    return state.search->Rank(context_.weights, context_.top_hits.GetFloor());
  });
}

void SearchCoordinator::FetchDocuments() {
  job_.keys = GetKeysToFetch(*context_.request);
  for (ShardState& state : context_.shards) state.fetch_addresses.clear();
  for (const auto& [hit, shard] : context_.top_hits.entries())
    context_.shards[shard].fetch_addresses.push_back(hit->address);
  RunStep(Step::kFetch, [](const ShardState& state) {
    return state.fetch_addresses.empty() || state.search->Fetch(state.fetch_addresses);
  });
}

template <typename StartStep>
void SearchCoordinator::RunStep(Step step, const StartStep& start_step) {
  step_ = step;
  job_.deadline = context_.deadline;
  if (AllowsPartialResults() && active_shard_count_ > 1) {
    // Reserves time for another round without a shard that times out.
    job_.deadline -= (context_.deadline - Clock::now()) / 3;
  }
  for (const int shard : context_.shard_numbers) {
    ShardState& state = context_.shards[shard];
    if (!state.is_active() || !error_.ok()) continue;
    timer_.BeginStep(shard);
    if (start_step(state)) {
      HandleStepResult(shard);
    } else {
      state.is_pending = true;
      ++pending_shard_count_;
    }
  }
  if (pending_shard_count_ == 0) FinishStep();
}

void SearchCoordinator::OnShardStepDone(int shard) {
  context_.shards[shard].is_pending = false;
  HandleStepResult(shard);
  if (--pending_shard_count_ == 0) FinishStep();
}

void SearchCoordinator::HandleStepResult(int shard) {
  ShardState& state = context_.shards[shard];
  ShardStepResult& result = state.result();
  timer_.EndStep(shard, step_ == Step::kFetch, std::exchange(result.work_time, {}));
  switch (result.kind) {
    case ShardStepResult::Kind::kDone:
      if (step_ != Step::kRank) break;
      state.is_lagging = result.lagging;
      context_.top_hits.Merge(shard, result.hits);
      break;
    case ShardStepResult::Kind::kSnapshotLost:
      job_.hold_snapshots = true;
      [[fallthrough]];
    case ShardStepResult::Kind::kCorrected:
      statistics_changed_ = true;
      break;
    case ShardStepResult::Kind::kFailed:
      HandleShardError(shard, cluster_.shards.AnnotateWithShard(shard, result.error));
      break;
  }
}

void SearchCoordinator::FinishStep() {
  if (RetryOrFail()) return;
  if (step_ == Step::kRank) {
    MakeResponseBuilder().FinishRanking();
    if (NeedsDocuments(*context_.request)) return FetchDocuments();
  }
  BuildResponse();
}

void SearchCoordinator::HandleShardError(int shard, absl::Status error) {
  // In-process shards share their queues, so if one is overloaded, all are.
  const bool is_overloaded = IsOverloaded(error) && cluster_.shards.has_remote_shards();
  if (absl::IsAborted(error)) {
    catalog_changed_ = true;
  } else if (!AllowsPartialResults() || !(is_overloaded || IsShardLocalError(error))) {
    AbortSearch(std::move(error));
  } else if (--active_shard_count_ == 0) {
    AbortSearch(WithCodeAndMessage(error,
                                   is_overloaded ? error.code() : absl::StatusCode::kUnavailable,
                                   absl::StrCat("no shard answered; ", error.message())));
  } else {
    context_.shards[shard].exclusion_cause = std::move(error);
    statistics_changed_ = true;
  }
}

void SearchCoordinator::AbortSearch(absl::Status error) {
  if (!error_.ok()) return;
  error_ = std::move(error);
  for (const ShardState& state : context_.shards) {
    if (state.is_pending) state.search->Cancel();
  }
}

bool SearchCoordinator::RetryOrFail() {
  if (!error_.ok()) {
    Finish(error_);
  } else if (catalog_changed_) {
    FetchCatalog();
  } else if (statistics_changed_) {
    RunRankRound();
  } else {
    return false;
  }
  return true;
}

void SearchCoordinator::BuildResponse() {
  ResponseBuilder builder = MakeResponseBuilder();
  builder.AddHits(round_count_);
  if (!builder.NeedsDetails()) return Finish(absl::OkStatus());
  if (workers_ == nullptr || !builder.AreDetailsExpensive()) return Finish(builder.AddDetails());
  overload::GetFetchQueue().Submit(*workers_, nullptr, [this] {
    executor_.Post([this, status = MakeResponseBuilder().AddDetails()] { Finish(status); });
  });
}

void SearchCoordinator::EndShardSearches() {
  for (const ShardState& state : context_.shards) {
    state.search->End();
    state.result().documents.clear();
    if (context_.score_details != nullptr) state.result().evidence.clear();
  }
}

void SearchCoordinator::Finish(absl::Status status) {
  EndShardSearches();
  for (ShardState& state : context_.shards) state.exclusion_cause = absl::OkStatus();
  owned_score_details_.reset();
  error_ = absl::OkStatus();
  if (!status.ok()) response_->Clear();
  {
    const telemetry::TraceScope scope({.parent = job_.traceparent});
    timer_.Finish(cluster_.shards, *context_.request, status, *response_);
  }
  on_done_(std::move(status));
}

}  // namespace fieldstone::broker
