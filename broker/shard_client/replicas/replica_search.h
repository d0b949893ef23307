#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "broker/shard_client/remote/remote_search.h"
#include "broker/shard_client/replicas/replica_hedging.h"
#include "broker/shard_client/replicas/replica_pool.h"
#include "common/rpc/event_loop.h"
#include "common/shard_api/shard_search.h"

namespace fieldstone::broker {

// A replicated shard's part of a search. It ranks on the healthiest and least loaded replica, fails
// over if that one fails, and hedges if it is slow. Every replica verifies the same statistics(),
// so the hits of any of them are valid. Later steps stay on the replica whose result was accepted,
// since it has the snapshot pinned.
class ReplicaSearch final : public ShardSearch {
 public:
  ReplicaSearch(ReplicaPool& pool, rpc::EventLoop& loop, std::shared_ptr<HedgingState> hedging,
                std::function<void()> on_step_done);

  absl::Status Begin(const shard::v1::Target& target, const SearchJob& job,
                     uint64_t lease) override;
  const Statistics& statistics() const override { return statistics_; }
  bool Rank(const QueryWeights& weights, fieldstone::Rank floor) override;
  bool Fetch(std::span<const uint64_t> addresses) override;
  void Cancel() override;
  void End() override {}

 private:
  // The state of this search on one replica.
  struct ReplicaAttempt {
    enum class State : uint8_t {
      kIdle,
      kRunning,
      // It has a result for this step, but a better one may come.
      kHasResult,
      // Excluded for the rest of this search or, if its error is UNAVAILABLE, until the next timer
      // event.
      kFailed,
    };

    std::shared_ptr<Replica> replica;
    std::unique_ptr<RemoteSearch> search;
    // These are reset for each search.
    State state = State::kIdle;
    absl::Status error;
    bool begun = false;
    bool lagged = false;
    // Whether its step was sent only to measure if the replica is still slow.
    bool is_latency_probe = false;
  };

  // Replica selection.
  void AddNewReplicas();
  ReplicaHealth GetHealth(const ReplicaAttempt& attempt) const;
  SearchStream::Load GetLoad(const ReplicaAttempt& attempt) const {
    return attempt.search->stream().GetLoad(now_);
  }
  // Returns whether `attempt` is idle and connected, and its health is no worse than `worst`.
  bool IsAvailable(ReplicaAttempt& attempt, ReplicaHealth worst) const;
  // The latency above which a replica counts as slow.
  Clock::duration GetSlowThreshold() const;
  // Returns the best available attempt, or null.
  ReplicaAttempt* ChooseReplica(ReplicaHealth worst);
  bool IsAnyRunning(ReplicaHealth worst) const;

  // Running a step. Unless noted, a returned bool is whether step_result() is ready.
  void StartStep(const HedgeDelay& delay);
  // Returns false, and marks `attempt` failed, if its stream is down or overloaded.
  bool BeginOn(ReplicaAttempt& attempt);
  // Returns null if no replica is available.
  ReplicaAttempt* BeginOnBest();
  void RankOn(ReplicaAttempt& attempt);
  // Sends a copy of the rank step to each slow replica that has had none lately.
  void StartLatencyProbes();
  bool HandleRankResult(ReplicaAttempt& attempt);
  bool AdvanceRanking();
  bool ShouldAccept(const ReplicaAttempt& candidate);
  bool HandleFetchResult(ReplicaAttempt& attempt);
  bool AdvanceFetch();
  // Records the error of `attempt`, and finishes the step if failover cannot help.
  bool HandleFailure(ReplicaAttempt& attempt, absl::Status error);
  // Returns whether some replica may still return a result, when none has.
  bool ShouldKeepWaiting() const;
  absl::Status SummarizeErrors() const;

  // Finishing a step, or continuing to wait.
  bool AcceptResult(ReplicaAttempt& attempt);
  bool FinishStep(ShardStepResult::Kind kind, absl::Status error = {});
  void EndStep();
  bool ScheduleRecheck();

  void OnStepResult(ReplicaAttempt& attempt);
  void OnTimer(bool ok);

  ReplicaPool& pool_;
  rpc::EventLoop& loop_;
  const std::shared_ptr<HedgingState> hedging_;
  const std::function<void()> on_step_done_;
  ReplicaPool::List replicas_;
  std::vector<std::unique_ptr<ReplicaAttempt>> attempts_;
  rpc::EventLoop::Timer timer_{loop_, rpc::Event::To<&ReplicaSearch::OnTimer>(this)};

  // The search in progress.
  const shard::v1::Target* target_ = nullptr;
  const SearchJob* job_ = nullptr;
  uint64_t lease_ = 0;
  Statistics statistics_;
  // The replica that gets the next step first. May be null.
  ReplicaAttempt* current_ = nullptr;
  // Whether a round was discarded to leave a slow replica. That happens only once, since the query
  // may be slow on every replica.
  bool has_switched_replica_ = false;
  bool cancelled_ = false;

  // The step in progress, which is a fetch if `weights_` is null.
  const QueryWeights* weights_ = nullptr;
  Deadline now_;
  Deadline start_;
  Deadline slow_at_;
  Deadline hedge_at_;
};

}  // namespace fieldstone::broker
