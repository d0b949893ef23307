#include "broker/shard_client/replicas/replica_writer.h"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "broker/shard_client/remote/shard_link.h"
#include "common/base/error_reason.h"
#include "common/base/random_id.h"

namespace fieldstone::broker {
namespace {

using std::chrono::milliseconds;

// How long a call retries: from its start, and at least from its first failure, since a shard may
// block a write for any time before failing it.
constexpr std::chrono::seconds kWriterRetryTimeout{10};
constexpr std::chrono::seconds kMinWriterRetryTimeout{3};
constexpr milliseconds kStateRefreshTimeout{500};

// If another broker has elected a writer that this one cannot reach, each broker's writer would
// fence the other's before it made progress. A broker whose writer was fenced therefore waits a
// random time, between one and two times this, before the next election.
constexpr milliseconds kElectionBackoff{400};

}  // namespace

std::shared_ptr<Replica> FindWriter(const Replicas& replicas, uint64_t uid) {
  std::shared_ptr<Replica> writer;
  uint64_t highest_term = 0;
  for (const auto& replica : replicas) {
    const uint64_t term = replica->writer_term();
    if (term <= highest_term || !replica->CanServe(uid) || replica->is_down()) continue;
    writer = replica;
    highest_term = term;
  }
  return writer;
}

// The state of one Run(), including its failures so far.
class ReplicaWriter::LeaderCall {
 public:
  LeaderCall(ReplicaWriter& owner, uint64_t uid, Deadline deadline)
      : owner_(owner), pool_(owner.pool_), uid_(uid), deadline_(deadline) {}

  Outcome Run(const Call& call) {
    bool in_doubt = false;
    do {
      replicas_ = pool_.list();
      std::shared_ptr<Replica> writer = FindUsableWriter();
      if (writer == nullptr) writer = ElectWriter();
      if (writer == nullptr) {
        if (ShouldStopRetrying()) break;
        continue;
      }
      const uint64_t term = writer->writer_term();
      const auto should_cancel = [&] {
        return writer->is_down() || (writer->log_unreachable() && (HasBetterCandidate(*writer) ||
                                                                   Clock::now() > retry_deadline_));
      };
      absl::Status status = call(*writer, term, {deadline_, should_cancel});
      if (!absl::IsUnavailable(status)) return {std::move(status), in_doubt};

      if (failed_term_ == 0) {
        retry_deadline_ = std::max(retry_deadline_, Clock::now() + kMinWriterRetryTimeout);
      }
      failed_term_ = std::max(failed_term_, term);
      if (HasReason(status, ErrorReason::kNotTheWriter)) {
        election_backoff_end_ = Clock::now() + kElectionBackoff +
                                milliseconds(GenerateRandomId() % kElectionBackoff.count());
        failures_[writer].error.Update(status);
      } else {
        in_doubt = true;
        RecordFailure(writer, std::move(status));
      }
    } while (Clock::now() + ReplicaPool::kRetryBackoff < std::min(retry_deadline_, deadline_) &&
             pool_.Sleep());
    return {SummarizeErrors(), in_doubt};
  }

 private:
  struct Failures {
    int count = 0;
    absl::Status error;
  };

  bool IsCandidate(const Replica& replica) const {
    return replica.CanServe(uid_) && !replica.is_down();
  }

  // Returns whether `writer` cannot follow the log while another replica can.
  bool HasBetterCandidate(const Replica& writer) const {
    return writer.log_unreachable() && std::ranges::any_of(*replicas_, [this](const auto& other) {
             return IsCandidate(*other) && !other->log_unreachable() && !other->lagging();
           });
  }

  std::shared_ptr<Replica> FindUsableWriter() const {
    const std::shared_ptr<Replica> writer = FindWriter(*replicas_, uid_);
    return writer && writer->writer_term() > failed_term_ && !HasBetterCandidate(*writer) ? writer
                                                                                          : nullptr;
  }

  // Returns the new writer, or null if the election failed or must wait.
  std::shared_ptr<Replica> ElectWriter() {
    const Deadline end = std::min(retry_deadline_, deadline_);
    if (!owner_.election_mutex_.TryLockUntil(Clock::now() + ReplicaPool::kRetryBackoff)) {
      return nullptr;
    }
    const MutexLock lock(owner_.election_mutex_, std::adopt_lock);
    if (auto writer = FindUsableWriter()) return writer;
    RefreshReplicaStates();
    if (auto writer = FindUsableWriter()) return writer;
    std::shared_ptr<Replica> best = FindBestCandidate();
    if (best == nullptr || Clock::now() < election_backoff_end_) return nullptr;
    absl::Status status = best->AcquireLeadership(
        {end, [&] { return best->is_down() || HasBetterCandidate(*best); }});
    if (status.ok()) return best;
    RecordFailure(best, std::move(status));
    return nullptr;
  }

  // Reads the responsive replicas' states, to discover a writer that another broker has elected.
  void RefreshReplicaStates() {
    Replicas responsive = *replicas_;
    const Deadline now = Clock::now();
    std::erase_if(responsive, [now](const auto& replica) { return replica->IsUnresponsive(now); });
    pool_.FanOut(responsive, [&](size_t i) {
      responsive[i]->GetShardStats({now + kStateRefreshTimeout}).IgnoreError();
    });
  }

  // Deterministic, so that brokers with the same view elect the same replica. Ties are broken from
  // an offset that depends on the shard number, to spread the writers.
  std::shared_ptr<Replica> FindBestCandidate() const {
    Replicas candidates = *replicas_;
    if (candidates.empty()) return nullptr;
    std::ranges::rotate(candidates,
                        candidates.begin() + (pool_.shard_number() % std::ssize(candidates)));
    std::erase_if(candidates, [this](const auto& replica) { return !IsCandidate(*replica); });
    if (candidates.empty()) return nullptr;
    const Deadline now = Clock::now();
    return std::ranges::min(candidates, {}, [&](const auto& replica) {
      const auto failed = failures_.find(replica);
      return std::tuple(replica->IsUnresponsive(now), replica->log_unreachable(),
                        replica->lagging(), failed == failures_.end() ? 0 : failed->second.count);
    });
  }

  void RecordFailure(const std::shared_ptr<Replica>& replica, absl::Status error) {
    Failures& failures = failures_[replica];
    ++failures.count;
    // Keeps the earlier error if this attempt merely ran out of time.
    if (failures.error.ok() || Clock::now() < std::min(retry_deadline_, deadline_)) {
      failures.error = std::move(error);
    }
  }

  bool ShouldStopRetrying() const {
    // A caller with a short deadline should still learn that Kafka is down.
    const std::shared_ptr<Replica> best = FindBestCandidate();
    if (best != nullptr && std::ranges::all_of(*replicas_, [this](const auto& replica) {
          return !IsCandidate(*replica) || replica->has_long_log_outage();
        })) {
      return true;
    }
    return best == nullptr && (!pool_.ShouldRetry(retry_deadline_, Clock::now()) ||
                               !absl::IsUnavailable(SummarizeErrors()));
  }

  absl::Status SummarizeErrors() const {
    std::vector<absl::Status> errors;
    for (const auto& replica : *replicas_) {
      const auto failed = failures_.find(replica);
      absl::Status error = replica->GetLogError();
      if (error.ok() && failed != failures_.end()) error = failed->second.error;
      errors.push_back(std::move(error));
    }
    return pool_.SummarizeErrors(*replicas_, errors, uid_);
  }

  ReplicaWriter& owner_;
  ReplicaPool& pool_;
  const uint64_t uid_;
  const Deadline deadline_;
  Deadline retry_deadline_ = Clock::now() + kWriterRetryTimeout;
  Deadline election_backoff_end_;
  ReplicaPool::List replicas_;
  // The highest term under which an attempt has failed.
  uint64_t failed_term_ = 0;
  absl::flat_hash_map<std::shared_ptr<Replica>, Failures> failures_;
};

ReplicaWriter::Outcome ReplicaWriter::Run(uint64_t uid, Deadline deadline, const Call& call) {
  return LeaderCall(*this, uid, deadline).Run(call);
}

}  // namespace fieldstone::broker
