#include "broker/shard_client/replicas/replica_reads.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/shard_client/remote/shard_link.h"
#include "broker/shard_client/replicas/replica_writer.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {
namespace {

namespace wire = shard::v1;

// How long a call waits for a replica that is marked down, in case it has recovered.
constexpr std::chrono::milliseconds kDownGracePeriod{250};

// Returns a CallOptions::should_cancel for a call to `replica` that starts now.
std::function<bool()> MakeCancelWhenDown(const Replica& replica) {
  return [&replica, end = Clock::now() + kDownGracePeriod] {
    return replica.is_down() && Clock::now() > end;
  };
}

// The state of one call that any replica can serve.
class Failover {
 public:
  Failover(ReplicaPool& pool, const wire::Target& target, Deadline deadline)
      : pool_(pool), target_(target), deadline_(deadline) {
    pool.SetExpectedUid(target.shard_uid());
  }

  absl::Status Run(const ReplicaCall& call) {
    absl::Status status;
    const auto attempt = [&] {
      status = TryEachReplica(call);
      return committed_ ? absl::OkStatus() : status;
    };
    pool_.RunWithRetries(deadline_, attempt).IgnoreError();
    return status;
  }

  // Disables failover, retries and cancellation for the rest of the call.
  void Commit() { committed_ = true; }

 private:
  absl::Status TryEachReplica(const ReplicaCall& call) {
    replicas_ = pool_.list();
    errors_.assign(replicas_->size(), absl::OkStatus());
    while (const std::optional<size_t> next = FindHealthiest(ReplicaHealth::kUnresponsive)) {
      Replica& replica = *(*replicas_)[*next];
      const auto should_cancel = [&, is_down = MakeCancelWhenDown(replica)] {
        return !committed_ && (is_down() || HasHealthierReplica(replica));
      };
      absl::Status status = call(replica, {deadline_, should_cancel});
      const bool target_may_be_stale =
          absl::IsAborted(status) && replica.RecordTargetMismatch(target_);
      if (status.ok() || committed_ || target_may_be_stale || !IsReplicaSpecificError(status)) {
        return status;
      }
      errors_[*next] = std::move(status);
    }
    return pool_.SummarizeErrors(*replicas_, errors_, target_.shard_uid());
  }

  // Returns the index of the healthiest untried replica that is no worse than `worst`. Ties are
  // broken round-robin.
  std::optional<size_t> FindHealthiest(ReplicaHealth worst) const {
    const Deadline now = Clock::now();
    std::optional<size_t> healthiest;
    for (size_t step = 0; step < replicas_->size(); ++step) {
      const size_t i = (round_robin_index_ + step) % replicas_->size();
      const ReplicaHealth health = (*replicas_)[i]->GetHealth(target_, now);
      if (!errors_[i].ok() || health > worst) continue;
      healthiest = i;
      worst = health;
    }
    return healthiest;
  }

  bool HasHealthierReplica(const Replica& replica) const {
    if (replica.IsUnresponsive(Clock::now())) {
      return FindHealthiest(ReplicaHealth::kLagging).has_value();
    }
    return replica.log_unreachable() && FindHealthiest(ReplicaHealth::kCurrent);
  }

  static inline std::atomic<size_t> next_round_robin_index_ = 0;

  ReplicaPool& pool_;
  const wire::Target& target_;
  const Deadline deadline_;
  const size_t round_robin_index_ = next_round_robin_index_++;
  ReplicaPool::List replicas_;
  std::vector<absl::Status> errors_;
  std::atomic<bool> committed_ = false;
};

}  // namespace

absl::Status RunOnAnyReplica(ReplicaPool& pool, const wire::Target& target, Deadline deadline,
                             const ReplicaCall& call) {
  return Failover(pool, target, deadline).Run(call);
}

absl::Status DumpFromAnyReplica(ReplicaPool& pool, const wire::DumpRequest& request,
                                const ShardClient::DumpVisitor& visit) {
  Failover failover(pool, request.target(), kNoDeadline);
  const ShardClient::DumpVisitor commit_and_visit = [&](wire::DumpResponse& page) {
    failover.Commit();
    return visit(page);
  };
  return failover.Run([&](Replica& replica, const CallOptions& options) {
    return replica.shard().DumpWithOptions(request, commit_and_visit, options);
  });
}

absl::StatusOr<std::vector<size_t>> RunOnAllReplicas(
    ReplicaPool& pool, const Replicas& replicas, const wire::Target& target, Deadline deadline,
    const std::function<absl::Status(size_t, const CallOptions&)>& call) {
  pool.SetExpectedUid(target.shard_uid());
  // Unset for a replica that was not called.
  std::vector<std::optional<absl::Status>> results(replicas.size());
  pool.FanOut(replicas, [&](size_t i) {
    if (!replicas[i]->CanServe(target.shard_uid())) return;
    results[i] = call(i, {deadline, MakeCancelWhenDown(*replicas[i])});
  });
  std::vector<size_t> succeeded;
  std::vector<absl::Status> errors;
  for (size_t i = 0; i < replicas.size(); ++i) {
    const absl::Status& error = errors.emplace_back(results[i].value_or(absl::OkStatus()));
    if (results[i] && error.ok()) succeeded.push_back(i);
    const bool has_old_catalog =
        absl::IsAborted(error) && !replicas[i]->RecordTargetMismatch(target);
    if (!has_old_catalog && !absl::IsUnavailable(error)) {
      RETURN_IF_ERROR(replicas[i]->AnnotateWithAddress(error));
    }
  }
  if (succeeded.empty()) return pool.SummarizeErrors(replicas, errors, target.shard_uid());
  return succeeded;
}

wire::CheckResponse MergeCheckResponses(const ReplicaResponses<wire::CheckResponse>& responses) {
  wire::CheckResponse response;
  v1::CheckCollectionResponse& merged = *response.mutable_report();
  bool repairable = true;
  for (const auto& [replica, replica_response] : responses) {
    const v1::CheckCollectionResponse& report = replica_response.report();
    merged.set_documents(std::max(merged.documents(), report.documents()));
    repairable = repairable && (report.problems().empty() || report.rebuild_would_mend());
    for (const std::string& problem : report.problems()) {
      merged.add_problems(absl::StrCat("replica ", replica->address(), ": ", problem));
    }
  }
  merged.set_rebuild_would_mend(repairable && !merged.problems().empty());
  return response;
}

std::vector<ReplicaStats> CollectReplicaStats(ReplicaPool& pool, Deadline deadline) {
  const Replicas replicas = *pool.list();
  std::vector<ReplicaStats> all_stats(replicas.size());
  pool.FanOut(replicas, [&](size_t i) {
    all_stats[i].response =
        replicas[i]->GetShardStats({deadline, MakeCancelWhenDown(*replicas[i])});
  });
  const uint64_t uid = pool.GetShardUid();
  const std::shared_ptr<Replica> writer = FindWriter(replicas, uid);
  for (size_t i = 0; i < replicas.size(); ++i) {
    ReplicaStats& stats = all_stats[i];
    stats.address = replicas[i]->address();
    if (!stats.response.ok() || stats.response->replica_state().rebuilding()) continue;
    if (absl::Status eligibility = replicas[i]->CheckEligibility(uid); !eligibility.ok()) {
      stats.response = std::move(eligibility);
    }
    stats.is_writer = replicas[i] == writer;
  }
  return all_stats;
}

}  // namespace fieldstone::broker
