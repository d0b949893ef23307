#include "shard/server/search_session.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "common/query/plan_codec.h"
#include "common/query/search_plan.h"
#include "common/shard_api/wire_conversion.h"
#include "common/telemetry/call_metrics.h"
#include "common/telemetry/log.h"
#include "common/telemetry/trace.h"
#include "common/text/analyzer_version.h"
#include "shard/searcher.h"
#include "shard/server/search_steps.h"

namespace fieldstone::shard {
namespace {

using std::chrono::milliseconds;

// Bounds `SearchStep.pin_ms`, because a pin keeps merged segments from being deleted.
constexpr milliseconds kMaxPinDuration{60'000};

// Estimates of encoded sizes, for batching.
constexpr size_t kBytesPerResult = 64;
constexpr size_t kBytesPerHit = 24;

Deadline GetPinExpiry(const v1::SearchStep& step, Deadline now) {
  return now + std::min(milliseconds(step.pin_ms()), kMaxPinDuration);
}

v1::Target MakeTarget(const v1::SearchStep& step) {
  v1::Target target;
  target.set_shard_uid(step.shard_uid());
  target.set_catalog_revision(step.catalog_revision());
  target.set_collection_id(step.collection_id());
  target.set_incarnation(step.incarnation());
  return target;
}

// Records the metrics of a completed step that was received at `arrival_time`, and logs it if slow.
void RecordStep(bool is_fetch, const absl::Status& status, Deadline arrival_time,
                const std::string& traceparent) {
  static auto* const rank_metrics = new telemetry::CallMetrics("RankStep");
  static auto* const fetch_metrics = new telemetry::CallMetrics("FetchStep");
  const Clock::duration elapsed = Clock::now() - arrival_time;
  const telemetry::TraceScope scope(telemetry::Trace::Parse(traceparent));
  (is_fetch ? fetch_metrics : rank_metrics)->Record(status, elapsed);
  if (const std::optional<int64_t> omitted = telemetry::RecordIfSlowQuery(elapsed)) {
    telemetry::Log(telemetry::LogLevel::kWarning, "slow step",
                   {{"ms", elapsed},
                    {"code", absl::StatusCodeToString(status.code())},
                    {"step", is_fetch ? "fetch" : "rank"},
                    {"omitted", *omitted}});
  }
}

}  // namespace

// One step and its result. Owns the step's inputs, so that it can run on any thread.
struct SearchSession::Task {
  bool is_rank() const { return searcher.has_value(); }

  RankStep MakeRankStep() {
    return {.plan = plan,
            .searcher = *searcher,
            .weights = weights,
            .assumed_statistics = &assumed_statistics,
            .evidence = evidence,
            .evidence_ids = evidence_ids};
  }
  FetchStep MakeFetchStep() const {
    return {.snapshot = *snapshot, .addresses = addresses, .keys = keys};
  }

  uint64_t id = 0;
  std::shared_ptr<const Snapshot> snapshot;
  uint64_t pin = 0;
  Interruption interruption;
  Deadline arrival_time;
  std::string traceparent;
  bool report_work_time = false;

  // For a rank step.
  uint64_t collection_id = 0;
  uint64_t known_generation = 0;
  SearchPlan plan;
  std::optional<Searcher> searcher;
  QueryWeights weights;
  Statistics assumed_statistics;
  bool evidence = false;
  std::vector<std::string> evidence_ids;

  // For a fetch step.
  std::vector<uint64_t> addresses;
  google::protobuf::RepeatedPtrField<std::string> keys;

  ShardStepResult result;
};

SearchSession::SearchSession(const ShardHost& host, rpc::EventLoop& loop, ThreadPool& workers,
                             AddResult add_result, rpc::Event on_idle)
    : host_(host),
      loop_(loop),
      workers_(workers),
      add_result_(std::move(add_result)),
      on_idle_(on_idle),
      pin_timer_(loop, rpc::Event::To<&SearchSession::ExpirePins>(this)) {}

SearchSession::~SearchSession() = default;

void SearchSession::HandleBatch(const v1::StreamSearchRequest& request) {
  if (!request.analyzer_version().empty()) {
    same_analyzer_ = request.analyzer_version() == GetAnalyzerVersion();
  }
  const Deadline now = Clock::now();
  for (const v1::SearchStep& step : request.steps()) {
    // Ignores a duplicate id, whose result could not be distinguished from the first step's.
    if (offloaded_tasks_.contains(step.id())) continue;
    const absl::Status status =
        step.addresses().empty() ? StartRank(step, now) : StartFetch(step, now);
    if (!status.ok()) {
      v1::SearchStepResult& step_result = add_result_(status.message().size());
      step_result.set_id(step.id());
      PackError(status, *step_result.mutable_error());
      RecordStep(!step.addresses().empty(), status, now, step.traceparent());
    }
  }
  for (const uint64_t id : request.cancelled()) {
    const auto found = offloaded_tasks_.find(id);
    if (found != offloaded_tasks_.end()) found->second->interruption.cancelled = true;
  }
}

void SearchSession::CancelAll() {
  for (const auto& [id, task] : offloaded_tasks_) task->interruption.cancelled = true;
}

absl::Status SearchSession::StartRank(const v1::SearchStep& step, Deadline now) {
  if (!same_analyzer_)
    return MakeErrorWithReason(
        ErrorReason::kAnalyzerMismatch,
        absl::StrCat("the broker's analyzer_version differs from the shard's, which is '",
                     GetAnalyzerVersion(), "'"));
  const ServingState serving_state = host_.serving_state();
  if (serving_state == ServingState::kRebuilding) return RebuildingError();
  std::shared_ptr<const Snapshot> snapshot = pins_.Find(step.pin());
  const bool pinned = snapshot != nullptr;
  if (!pinned) {
    ASSIGN_OR_RETURN(snapshot, host_.shard().Acquire(MakeTarget(step)));
  }
  auto task = std::make_unique<Task>();
  RETURN_IF_ERROR(DecodePlan(step.plan(), snapshot->schema(), task->plan));
  if (const std::optional<uint64_t> lease = GetLease(task->plan, step.lease()); lease && !pinned) {
    ASSIGN_OR_RETURN(snapshot, host_.shard().Acquire(MakeTarget(step), lease));
  }
  InitializeTask(*task, step, std::move(snapshot), now);
  task->collection_id = step.collection_id();
  task->known_generation = step.known_generation();
  task->result.lagging =
      serving_state == ServingState::kLagging || (pinned && now < stale_pins_until_);
  if (serving_state == ServingState::kLagging) {
    stale_pins_until_ = std::max(stale_pins_until_, GetPinExpiry(step, now));
  }
  if (std::cmp_not_equal(step.idf_size(), task->plan.query.terms.size())) {
    return absl::InvalidArgumentError(
        absl::StrCat("the step has ", step.idf_size(), " idf values, expected ",
                     task->plan.query.terms.size(), ", one for each query term"));
  }
  ASSIGN_OR_RETURN(task->searcher, Searcher::Open(task->snapshot, task->plan));

  task->assumed_statistics = UnpackStatistics(step.assumed_totals(), step.assumed_df());
  task->weights.totals = UnpackTotals(step.totals());
  task->weights.idf.assign(step.idf().begin(), step.idf().end());
  task->weights.absent.assign(step.absent_terms().begin(), step.absent_terms().end());
  task->evidence = step.evidence();
  task->evidence_ids.assign(step.evidence_ids().begin(), step.evidence_ids().end());
  const RankStep rank = task->MakeRankStep();
  // A correction is cheap, unless it must first build a term union.
  const bool needs_correction =
      task->plan.query.unions.empty() && task->searcher->statistics() != task->assumed_statistics;
  if (!needs_correction && rank.IsExpensive()) {
    return Offload(std::move(task), overload::GetRankingPool(), overload::GetRankingQueue());
  }
  RunStep(rank, task->interruption, task->report_work_time, task->result);
  SendResult(*task);
  return absl::OkStatus();
}

absl::Status SearchSession::StartFetch(const v1::SearchStep& step, Deadline now) {
  std::shared_ptr<const Snapshot> snapshot = pins_.Find(step.pin());
  if (!snapshot) {
    add_result_(kBytesPerResult).set_id(step.id());
    return absl::OkStatus();
  }
  auto task = std::make_unique<Task>();
  InitializeTask(*task, step, std::move(snapshot), now);
  task->addresses.assign(step.addresses().begin(), step.addresses().end());
  task->keys = step.keys();
  // Any document may be large, or need a disk read.
  return Offload(std::move(task), workers_, overload::GetFetchQueue());
}

void SearchSession::InitializeTask(Task& task, const v1::SearchStep& step,
                                   std::shared_ptr<const Snapshot> snapshot, Deadline now) {
  const Deadline expiry = GetPinExpiry(step, now);
  task.id = step.id();
  task.arrival_time = now;
  task.traceparent = step.traceparent();
  task.report_work_time = step.report_work_time();
  task.pin = pins_.Pin(snapshot, expiry);
  task.snapshot = std::move(snapshot);
  task.interruption.deadline = now + milliseconds(step.timeout_ms());
  pin_timer_.ScheduleNoLaterThan(expiry);
}

absl::Status SearchSession::Offload(std::unique_ptr<Task> task, ThreadPool& pool,
                                    overload::WorkerQueue& queue) {
  RETURN_IF_ERROR(queue.Admit(nullptr, task->interruption.deadline));
  Task* const running = task.get();
  offloaded_tasks_.emplace(running->id, std::move(task));
  queue.Submit(pool, nullptr, [this, running] {
    const auto run = [running](const auto& step) {
      RunQueuedStep(step, running->interruption, running->report_work_time, running->result);
    };
    if (running->is_rank()) {
      run(running->MakeRankStep());
    } else {
      run(running->MakeFetchStep());
    }
    loop_.Post([this, running] {
      SendResult(*running);
      offloaded_tasks_.erase(uint64_t{running->id});
      if (!busy()) on_idle_.Fire(true);
    });
  });
  return absl::OkStatus();
}

void SearchSession::SendResult(Task& task) {
  ShardStepResult& result = task.result;
  const bool has_aggregations =
      task.plan.options != nullptr && result.kind == ShardStepResult::Kind::kDone;
  size_t bytes = kBytesPerResult + (has_aggregations ? result.aggregations.ByteSizeLong() : 0);
  for (const Hit& hit : result.hits) bytes += kBytesPerHit + hit.id.size() + hit.sort_key.size();
  for (const auto& document : result.documents) bytes += document.json().size();
  for (const auto& evidence : result.evidence) bytes += evidence.ByteSizeLong();

  v1::SearchStepResult& message = add_result_(bytes);
  message.set_id(task.id);
  message.set_pin(task.pin);
  message.set_work_time_us(static_cast<uint32_t>(result.work_time.count()));
  message.set_lagging(result.lagging);
  message.set_generation(task.snapshot->generation());
  if (task.is_rank()) {
    df_delta_sender_.AppendDfDeltas(task.collection_id, task.known_generation, *task.snapshot,
                                    message);
  }
  if (!result.error.ok()) PackError(result.error, *message.mutable_error());
  if (result.kind == ShardStepResult::Kind::kCorrected) {
    message.set_corrected(true);
    PackStatistics(task.searcher->statistics(), *message.mutable_totals(), *message.mutable_df());
  }
  if (has_aggregations) message.mutable_aggregations()->Swap(&result.aggregations);
  for (const Hit& hit : result.hits) {
    v1::RankedHit& ranked = *message.add_hits();
    ranked.mutable_id()->assign(hit.id);
    ranked.set_score(hit.rank.score);
    ranked.set_exact_title(hit.rank.exact_title);
    ranked.set_address(hit.address);
    if (!hit.sort_key.empty()) ranked.mutable_sort_key()->assign(hit.sort_key);
  }
  for (auto& document : result.documents) *message.add_documents() = std::move(document);
  for (auto& evidence : result.evidence) *message.add_evidence() = std::move(evidence);
  RecordStep(!task.is_rank(), result.error, task.arrival_time, task.traceparent);
}

void SearchSession::ExpirePins(bool /*ok*/) {
  const Deadline next = pins_.Expire(Clock::now());
  if (next != kNoDeadline) pin_timer_.ScheduleNoLaterThan(next);
}

}  // namespace fieldstone::shard
