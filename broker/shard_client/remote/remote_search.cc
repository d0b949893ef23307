#include "broker/shard_client/remote/remote_search.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "common/rpc/admission/rejection.h"
#include "common/shard_api/wire_conversion.h"

namespace fieldstone::broker {
namespace {

// The default pin duration. A search that exceeds it, waiting for a slow shard, ranks again with
// longer pins.
constexpr uint32_t kPinMilliseconds = 2'000;

// Estimates of encoded sizes, for batching.
constexpr size_t kBytesPerStep = 128;
constexpr size_t kBytesPerNumber = 10;

const telemetry::QueueMetrics kStreamMetrics("streams");

}  // namespace

RemoteSearch::RemoteSearch(ShardLink& link, rpc::EventLoop& loop, StatisticsCache& cache,
                           std::function<void()> on_step_done)
    : link_(link),
      loop_(loop),
      stream_(link.GetSearchStream(loop)),
      cache_(cache),
      on_step_done_(std::move(on_step_done)) {}

void RemoteSearch::FollowAddressChange() {
  if (link_.IsCurrent(stream_ != nullptr ? &stream_->endpoint() : nullptr)) return;
  stream_ = link_.GetSearchStream(loop_);
}

absl::Status RemoteSearch::Begin(const shard::v1::Target& target, const SearchJob& job,
                                 uint64_t lease) {
  FollowAddressChange();
  if (stream_ == nullptr) return NoAddressError();
  lease_ = lease;
  target_ = &target;
  job_ = &job;
  pin_ = 0;
  term_hashes_.clear();
  for (const std::string& term : job.plan->query.terms) term_hashes_.push_back(StableHash(term));
  known_generation_ = cache_.Estimate(target.collection_id(), term_hashes_, statistics_);
  // Rejects the search before any other shard has started to work on it.
  return Admit();
}

// A shard runs cheap steps in the order sent, and cannot see those still buffered in the stream, so
// the broker must detect when their queueing delay is too long.
absl::Status RemoteSearch::Admit() const {
  constexpr size_t kAlwaysAdmittedSteps = 64;
  RETURN_IF_ERROR(stream_->CheckReachable());
  if (stream_->GetLoad({}).pending_step_count < kAlwaysAdmittedSteps) return absl::OkStatus();
  const Deadline now = Clock::now();
  const SearchStream::Load load = stream_->GetLoad(now);
  // A stalled shard raises only `latency`, not `wait`.
  if (!load_limits.ExceedsWaitLimit(std::max(load.wait, load.latency), job_->deadline - now)) {
    return absl::OkStatus();
  }
  return overload::RejectAsOverloaded(kStreamMetrics,
                                      "too many searches are waiting for its answers");
}

bool RemoteSearch::Rank(const QueryWeights& weights, fieldstone::Rank /*floor*/) {
  size_t bytes = job_->encoded_plan.size() + (kBytesPerNumber * weights.idf.size());
  for (const std::string& id : job_->evidence_ids) bytes += id.size();
  shard::v1::SearchStep* step = NewStep(bytes);
  if (step == nullptr) return true;
  fetch_count_ = 0;
  step->set_shard_uid(target_->shard_uid());
  step->set_catalog_revision(target_->catalog_revision());
  step->set_collection_id(target_->collection_id());
  step->set_incarnation(target_->incarnation());
  step->mutable_plan()->assign(job_->encoded_plan);
  step->set_known_generation(known_generation_);
  PackStatistics(statistics_, *step->mutable_assumed_totals(), *step->mutable_assumed_df());
  PackTotals(weights.totals, *step->mutable_totals());
  step->mutable_idf()->Add(weights.idf.begin(), weights.idf.end());
  if (job_->plan->options != nullptr) {
    step->set_lease(lease_);
    step->mutable_absent_terms()->Add(weights.absent.begin(), weights.absent.end());
  }
  step->set_evidence(job_->evidence);
  for (const std::string& id : job_->evidence_ids) step->add_evidence_ids(id);
  return false;
}

bool RemoteSearch::Fetch(std::span<const uint64_t> addresses) {
  shard::v1::SearchStep* step = NewStep(kBytesPerNumber * addresses.size());
  if (step == nullptr) return true;
  fetch_count_ = addresses.size();
  step->mutable_addresses()->Add(addresses.begin(), addresses.end());
  *step->mutable_keys() = job_->keys;
  return false;
}

shard::v1::SearchStep* RemoteSearch::NewStep(size_t bytes) {
  if (absl::Status status = stream_->CheckReachable(); !status.ok()) {
    step_result().kind = ShardStepResult::Kind::kFailed;
    step_result().error = std::move(status);
    return nullptr;
  }
  shard::v1::SearchStep& step = stream_->Send(*this, job_->deadline, kBytesPerStep + bytes);
  step_id_ = step.id();
  step.set_pin(pin_);
  step.set_pin_ms(job_->hold_snapshots ? step.timeout_ms() : kPinMilliseconds);
  step.set_report_work_time(job_->report_work_time);
  if (!job_->traceparent.empty()) {
    step.mutable_traceparent()->assign(job_->traceparent);
    step.mutable_tracestate()->assign(job_->tracestate);
  }
  return &step;
}

void RemoteSearch::OnStepResult(shard::v1::SearchStepResult& reply) {
  step_result().work_time = std::chrono::microseconds(reply.work_time_us());
  if (reply.has_error()) return OnFailure(UnpackError(reply.error()));
  pin_ = reply.pin();
  if (absl::Status status = fetch_count_ > 0 ? HandleFetchResult(reply) : HandleRankResult(reply);
      !status.ok()) {
    return OnFailure(std::move(status));
  }
  on_step_done_();
}

void RemoteSearch::OnFailure(absl::Status error) {
  step_result().kind = ShardStepResult::Kind::kFailed;
  step_result().error = std::move(error);
  on_step_done_();
}

absl::Status RemoteSearch::HandleRankResult(shard::v1::SearchStepResult& reply) {
  if (reply.has_df_deltas()) cache_.ApplyDeltas(target_->collection_id(), reply.df_deltas());
  if (reply.table_needed()) cache_.RequestFetch(*target_, reply.generation());
  if (reply.corrected()) {
    if (std::cmp_not_equal(reply.df_size(), term_hashes_.size())) {
      return absl::InternalError(absl::StrCat("it returned statistics for ", reply.df_size(),
                                              " terms, expected ", term_hashes_.size()));
    }
    step_result().kind = ShardStepResult::Kind::kCorrected;
    statistics_ = UnpackStatistics(reply.totals(), reply.df());
    cache_.RecordCorrection(target_->collection_id(), reply.generation(), term_hashes_,
                            statistics_);
  } else {
    if (job_->evidence && reply.evidence_size() < reply.hits_size()) {
      return absl::InternalError(absl::StrCat("it returned evidence for ", reply.evidence_size(),
                                              " documents, expected at least ", reply.hits_size()));
    }
    step_result().kind = ShardStepResult::Kind::kDone;
    step_result().generation = reply.generation();
    step_result().lagging = reply.lagging();
    step_result().evidence.assign(std::make_move_iterator(reply.mutable_evidence()->begin()),
                                  std::make_move_iterator(reply.mutable_evidence()->end()));
    if (job_->plan->options != nullptr) {
      step_result().aggregations.Swap(reply.mutable_aggregations());
    }
    ranked_hits_.Swap(reply.mutable_hits());
    step_result().hits.clear();
    for (const shard::v1::RankedHit& hit : ranked_hits_) {
      step_result().hits.push_back(
          {{hit.exact_title(), hit.score()}, hit.id(), hit.address(), hit.sort_key()});
    }
  }

  return absl::OkStatus();
}

absl::Status RemoteSearch::HandleFetchResult(shard::v1::SearchStepResult& reply) {
  if (reply.pin() == 0) {
    step_result().kind = ShardStepResult::Kind::kSnapshotLost;
    return absl::OkStatus();
  }
  if (std::cmp_not_equal(reply.documents_size(), fetch_count_)) {
    return absl::InternalError(absl::StrCat("it returned ", reply.documents_size(),
                                            " documents, expected ", fetch_count_));
  }
  step_result().kind = ShardStepResult::Kind::kDone;
  step_result().documents.clear();
  for (v1::Document& document : *reply.mutable_documents()) {
    step_result().documents.push_back(std::move(document));
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::broker
