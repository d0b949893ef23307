#include "broker/shard_client/replicas/replica_search.h"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

namespace fieldstone::broker {
namespace {

using Kind = ShardStepResult::Kind;
using std::chrono::milliseconds;

// How often an overdue step checks the replicas' health again.
constexpr milliseconds kRecheckInterval{20};
// A slow replica is not chosen for searches, and only gets a copy of one this often.
constexpr milliseconds kLatencyProbeInterval{100};
// Abandoning a fetch costs every shard another round, so a fetch waits this many hedge delays.
constexpr int kFetchHedgeDelayFactor = 4;

}  // namespace

ReplicaSearch::ReplicaSearch(ReplicaPool& pool, rpc::EventLoop& loop,
                             std::shared_ptr<HedgingState> hedging,
                             std::function<void()> on_step_done)
    : pool_(pool),
      loop_(loop),
      hedging_(std::move(hedging)),
      on_step_done_(std::move(on_step_done)) {
  AddNewReplicas();
}

void ReplicaSearch::AddNewReplicas() {
  if (pool_.IsCurrent(replicas_)) [[likely]] {
    return;
  }
  replicas_ = pool_.list();
  for (const std::shared_ptr<Replica>& replica : *replicas_) {
    if (std::ranges::count(attempts_, replica, &ReplicaAttempt::replica) > 0) continue;
    ReplicaAttempt& attempt = *attempts_.emplace_back(
        std::make_unique<ReplicaAttempt>(ReplicaAttempt{.replica = replica}));
    attempt.search =
        replica->shard().NewRemoteSearch(loop_, [this, &attempt] { OnStepResult(attempt); });
  }
}

ReplicaHealth ReplicaSearch::GetHealth(const ReplicaAttempt& attempt) const {
  return std::max(attempt.replica->GetHealth(*target_, now_),
                  attempt.lagged ? ReplicaHealth::kLagging : ReplicaHealth::kCurrent);
}

bool ReplicaSearch::IsAvailable(ReplicaAttempt& attempt, ReplicaHealth worst) const {
  if (attempt.state != ReplicaAttempt::State::kIdle || GetHealth(attempt) > worst) return false;
  absl::Status reachable = attempt.search->stream().CheckReachable();
  if (reachable.ok()) return true;
  attempt.error = std::move(reachable);
  return false;
}

Clock::duration ReplicaSearch::GetSlowThreshold() const {
  Clock::duration min_latency = std::chrono::hours(1);
  for (const auto& attempt : attempts_) {
    if (GetHealth(*attempt) > ReplicaHealth::kLagging) continue;
    min_latency = std::min(min_latency, GetLoad(*attempt).latency);
  }
  // The slower replicas are used again once load has slowed the fastest one enough.
  return (2 * min_latency) + milliseconds(1);
}

ReplicaSearch::ReplicaAttempt* ReplicaSearch::ChooseReplica(ReplicaHealth worst) {
  const Clock::duration slow = GetSlowThreshold();
  const auto cost = [&](const ReplicaAttempt& attempt) {
    const ReplicaHealth health = GetHealth(attempt);
    const SearchStream::Load load = GetLoad(attempt);
    return std::tuple(health, health == ReplicaHealth::kLagging ? -attempt.replica->position() : 0,
                      load.latency > slow, load.pending_step_count);
  };
  ReplicaAttempt* best = nullptr;
  for (size_t i = 0; i < attempts_.size(); ++i) {
    ReplicaAttempt& attempt = *attempts_[(hedging_->round_robin_index + i) % attempts_.size()];
    if (IsAvailable(attempt, worst) && (best == nullptr || cost(attempt) < cost(*best))) {
      best = &attempt;
    }
  }
  return best;
}

bool ReplicaSearch::IsAnyRunning(ReplicaHealth worst) const {
  return std::ranges::any_of(attempts_, [&](const auto& attempt) {
    return attempt->state == ReplicaAttempt::State::kRunning && GetHealth(*attempt) <= worst;
  });
}

absl::Status ReplicaSearch::Begin(const shard::v1::Target& target, const SearchJob& job,
                                  uint64_t lease) {
  target_ = &target;
  job_ = &job;
  lease_ = lease;
  has_switched_replica_ = cancelled_ = false;
  start_ = now_ = Clock::now();
  pool_.SetExpectedUid(target.shard_uid());
  AddNewReplicas();
  std::erase_if(attempts_, [](const auto& attempt) { return attempt->replica->retired(); });
  for (const auto& attempt : attempts_) {
    attempt->state = ReplicaAttempt::State::kIdle;
    attempt->error = absl::OkStatus();
    attempt->begun = attempt->lagged = false;
  }
  ++hedging_->round_robin_index;
  current_ = BeginOnBest();
  if (current_ == nullptr) [[unlikely]] {
    statistics_ = {.df = PerTerm<uint64_t>(job.plan->query.terms.size())};
    return ShouldKeepWaiting() ? absl::OkStatus() : SummarizeErrors();
  }
  statistics_ = current_->search->statistics();
  return absl::OkStatus();
}

bool ReplicaSearch::BeginOn(ReplicaAttempt& attempt) {
  if (attempt.begun) return true;
  absl::Status status = attempt.search->Begin(*target_, *job_, lease_);
  attempt.begun = status.ok();
  if (!attempt.begun) {
    attempt.state = ReplicaAttempt::State::kFailed;
    attempt.error = std::move(status);
  }
  return attempt.begun;
}

ReplicaSearch::ReplicaAttempt* ReplicaSearch::BeginOnBest() {
  while (true) {
    ReplicaAttempt* const best = ChooseReplica(ReplicaHealth::kUnresponsive);
    if (best == nullptr || BeginOn(*best)) return best;
  }
}

void ReplicaSearch::StartStep(const HedgeDelay& delay) {
  start_ = now_ = Clock::now();
  hedge_at_ = slow_at_ =
      now_ + (delay.delay() * (weights_ != nullptr ? 1 : kFetchHedgeDelayFactor));
  hedging_->budget.CountStep();
}

bool ReplicaSearch::Rank(const QueryWeights& weights, fieldstone::Rank /*floor*/) {
  weights_ = &weights;
  StartStep(hedging_->rank);
  if (current_ == nullptr || !IsAvailable(*current_, ReplicaHealth::kLagging)) {
    return AdvanceRanking();
  }
  RankOn(*current_);
  StartLatencyProbes();
  return ScheduleRecheck();
}

void ReplicaSearch::RankOn(ReplicaAttempt& attempt) {
  if (!BeginOn(attempt)) return;
  RemoteSearch& search = *attempt.search;
  search.SetAssumedStatistics(statistics_);
  search.step_result().lagging = false;
  attempt.is_latency_probe = false;
  attempt.state = ReplicaAttempt::State::kRunning;
  if (search.Rank(*weights_, {})) HandleFailure(attempt, search.step_result().error);
}

void ReplicaSearch::StartLatencyProbes() {
  if (lease_ != 0) return;
  for (const auto& attempt : attempts_) {
    const SearchStream::Load load = GetLoad(*attempt);
    if (now_ - load.last_sent > kLatencyProbeInterval && load.latency > GetSlowThreshold() &&
        IsAvailable(*attempt, GetHealth(*current_))) {
      RankOn(*attempt);
      attempt->is_latency_probe = true;
    }
  }
}

bool ReplicaSearch::HandleRankResult(ReplicaAttempt& attempt) {
  const ShardStepResult& ranking = attempt.search->step_result();
  if (ranking.kind == Kind::kFailed) {
    return HandleFailure(attempt, ranking.error) || AdvanceRanking();
  }
  attempt.state = ReplicaAttempt::State::kHasResult;
  if (ranking.lagging) {
    attempt.lagged = true;
    attempt.replica->MarkLagging();
  }
  return AdvanceRanking();
}

bool ReplicaSearch::AdvanceRanking() {
  ReplicaAttempt* candidate = nullptr;
  const auto penalty = [](const ReplicaAttempt& attempt) {
    return std::pair(attempt.lagged, attempt.search->step_result().kind != Kind::kDone);
  };
  for (const auto& attempt : attempts_) {
    if (attempt->state == ReplicaAttempt::State::kHasResult &&
        (candidate == nullptr || penalty(*attempt) < penalty(*candidate))) {
      candidate = attempt.get();
    }
  }
  if (candidate != nullptr) {
    return ShouldAccept(*candidate) ? AcceptResult(*candidate) : ScheduleRecheck();
  }

  AddNewReplicas();
  if (!IsAnyRunning(ReplicaHealth::kLagging)) {
    current_ = BeginOnBest();
    if (current_ != nullptr) RankOn(*current_);
  } else if (now_ >= hedge_at_) {
    ReplicaAttempt* const other = ChooseReplica(
        IsAnyRunning(ReplicaHealth::kSuspect) ? ReplicaHealth::kSuspect : ReplicaHealth::kLagging);
    if (other != nullptr && hedging_->budget.TryAcquire(now_)) {
      hedge_at_ = now_ + hedging_->rank.delay();
      RankOn(*other);
    }
  }
  return ShouldKeepWaiting() ? ScheduleRecheck() : FinishStep(Kind::kFailed, SummarizeErrors());
}

bool ReplicaSearch::ShouldAccept(const ReplicaAttempt& candidate) {
  if (now_ >= job_->deadline) return true;
  // No other replica has the lease of a later page.
  if (candidate.lagged && lease_ == 0) {
    if (IsAnyRunning(ReplicaHealth::kSuspect)) return false;
    if (ReplicaAttempt* const other = ChooseReplica(ReplicaHealth::kSuspect)) {
      current_ = other;
      RankOn(*other);
      return false;
    }
  }
  // A correction costs every shard a round. It also arrives sooner than hits, so two replicas with
  // different statistics could correct each other forever on an expensive query.
  const bool hits_pending = current_ != nullptr &&
                            current_->state == ReplicaAttempt::State::kRunning &&
                            GetHealth(*current_) <= ReplicaHealth::kLagging;
  if (candidate.search->step_result().kind == Kind::kDone || !hits_pending) return true;
  return now_ >= slow_at_ && !std::exchange(has_switched_replica_, true);
}

bool ReplicaSearch::Fetch(std::span<const uint64_t> addresses) {
  weights_ = nullptr;
  StartStep(hedging_->fetch);
  // The fetch adds to the result of this replica's rank step.
  std::swap(step_result(), current_->search->step_result());
  current_->state = ReplicaAttempt::State::kRunning;
  current_->is_latency_probe = false;
  return current_->search->Fetch(addresses) ? HandleFetchResult(*current_) : ScheduleRecheck();
}

bool ReplicaSearch::HandleFetchResult(ReplicaAttempt& attempt) {
  const ShardStepResult& fetched = attempt.search->step_result();
  if (fetched.kind == Kind::kFailed) {
    return HandleFailure(attempt, fetched.error) || FinishStep(Kind::kSnapshotLost);
  }
  attempt.state = ReplicaAttempt::State::kHasResult;
  return AcceptResult(attempt);
}

bool ReplicaSearch::AdvanceFetch() {
  AddNewReplicas();
  const ReplicaHealth health = GetHealth(*current_);
  ReplicaAttempt* const other =
      ChooseReplica(std::clamp(health, ReplicaHealth::kSuspect, ReplicaHealth::kLagging));
  const bool is_unusable =
      lease_ == 0 ? health > ReplicaHealth::kLagging : current_->replica->is_down();
  const bool slow = lease_ == 0 && now_ >= slow_at_ && !has_switched_replica_;
  if (other == nullptr || !(is_unusable || (slow && hedging_->budget.TryAcquire(now_)))) {
    return ScheduleRecheck();
  }
  has_switched_replica_ = true;
  hedging_->fetch.Record(now_ - start_);
  current_ = other;
  return FinishStep(Kind::kSnapshotLost);
}

bool ReplicaSearch::HandleFailure(ReplicaAttempt& attempt, absl::Status error) {
  attempt.state = ReplicaAttempt::State::kFailed;
  attempt.error = std::move(error);
  const bool target_may_be_stale =
      absl::IsAborted(attempt.error) && attempt.replica->RecordTargetMismatch(*target_);
  if (IsReplicaSpecificError(attempt.error) && !target_may_be_stale) return false;
  // A lagging result is better than none.
  if (absl::IsDeadlineExceeded(attempt.error) &&
      std::ranges::count(attempts_, ReplicaAttempt::State::kHasResult, &ReplicaAttempt::state) >
          0) {
    return false;
  }
  return FinishStep(Kind::kFailed, absl::IsInvalidArgument(attempt.error) ||
                                           absl::IsResourceExhausted(attempt.error)
                                       ? attempt.error
                                       : attempt.replica->AnnotateWithAddress(attempt.error));
}

bool ReplicaSearch::ShouldKeepWaiting() const {
  bool any_running = false;
  bool lease_may_be_found = false;
  for (const auto& attempt : attempts_) {
    const bool running = attempt->state == ReplicaAttempt::State::kRunning;
    any_running = any_running || running;
    if (attempt->replica->is_down()) continue;
    if (running) return true;
    if (lease_ != 0 && (attempt->error.ok() || absl::IsUnavailable(attempt->error))) {
      lease_may_be_found = true;
    }
  }
  return (lease_may_be_found || absl::IsUnavailable(SummarizeErrors())) &&
         (any_running || (now_ < job_->deadline && pool_.ShouldRetry(start_, now_)));
}

absl::Status ReplicaSearch::SummarizeErrors() const {
  Replicas replicas;
  std::vector<absl::Status> errors;
  for (const auto& attempt : attempts_) {
    replicas.push_back(attempt->replica);
    errors.push_back(attempt->error);
  }
  return pool_.SummarizeErrors(replicas, errors, target_->shard_uid());
}

bool ReplicaSearch::AcceptResult(ReplicaAttempt& attempt) {
  std::swap(step_result(), attempt.search->step_result());
  if (step_result().kind == Kind::kCorrected) statistics_ = attempt.search->statistics();
  if (step_result().kind == Kind::kDone) {
    (weights_ != nullptr ? hedging_->rank : hedging_->fetch).Record(now_ - start_);
  }
  current_ = &attempt;
  EndStep();
  return true;
}

bool ReplicaSearch::FinishStep(Kind kind, absl::Status error) {
  step_result().kind = kind;
  step_result().error = std::move(error);
  EndStep();
  return true;
}

void ReplicaSearch::EndStep() {
  timer_.Unset();
  for (const auto& attempt : attempts_) {
    if (attempt->state == ReplicaAttempt::State::kRunning) {
      attempt->search->Abandon(/*stop=*/!attempt->is_latency_probe);
    }
    if (attempt->state != ReplicaAttempt::State::kFailed) {
      attempt->state = ReplicaAttempt::State::kIdle;
    }
  }
}

bool ReplicaSearch::ScheduleRecheck() {
  timer_.ScheduleNoLaterThan(hedge_at_ > now_ ? std::min(hedge_at_, now_ + kRecheckInterval)
                                              : now_ + kRecheckInterval);
  return false;
}

void ReplicaSearch::Cancel() {
  cancelled_ = true;
  timer_.ScheduleNoLaterThan(Deadline::min());
}

void ReplicaSearch::OnStepResult(ReplicaAttempt& attempt) {
  now_ = Clock::now();
  if (weights_ != nullptr ? HandleRankResult(attempt) : HandleFetchResult(attempt)) on_step_done_();
}

void ReplicaSearch::OnTimer(bool /*ok*/) {
  now_ = Clock::now();
  for (const auto& attempt : attempts_) {
    if (attempt->state == ReplicaAttempt::State::kFailed && absl::IsUnavailable(attempt->error)) {
      attempt->state = ReplicaAttempt::State::kIdle;
    }
  }
  if (cancelled_) {
    FinishStep(Kind::kFailed, absl::CancelledError("cancelled"));
  } else if (!(weights_ != nullptr ? AdvanceRanking() : AdvanceFetch())) {
    return;
  }
  on_step_done_();
}

}  // namespace fieldstone::broker
