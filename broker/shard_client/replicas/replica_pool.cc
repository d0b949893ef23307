#include "broker/shard_client/replicas/replica_pool.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "broker/shard_client/remote/rpc_errors.h"
#include "broker/shard_client/remote/shard_link.h"
#include "common/base/error_reason.h"
#include "common/telemetry/trace.h"

namespace fieldstone::broker {
namespace {

// How long it takes to detect a recovered replica: name resolution, connecting and one probe.
constexpr std::chrono::seconds kRecoveryWindow{2};
constexpr std::chrono::milliseconds kFanOutPollInterval{20};

}  // namespace

void ReplicaPool::SetAddresses(const std::vector<std::string>& addresses) {
  MutexLock lock(mutex_);
  const List previous = list_;
  Replicas replicas;
  for (const std::string& address : addresses) {
    if (std::ranges::count(replicas, address, &Replica::address) > 0) continue;
    const auto kept = std::ranges::find(*previous, address, &Replica::address);
    if (kept != previous->end()) {
      replicas.push_back(*kept);
      continue;
    }
    replicas.push_back(std::make_shared<Replica>(shard_number_, address));
    if (interrupted_) replicas.back()->link().Interrupt();
  }
  if (replicas == *previous) return;
  list_ = std::make_shared<const Replicas>(replicas);
  current_list_ = list_.get();
  last_healthy_time_ = Clock::now();
  lock.Unlock();
  for (const auto& replica : replicas) Probe(replica);
  for (const auto& replica : *previous) {
    if (std::ranges::count(replicas, replica) == 0) replica->Retire();
  }
}

ReplicaPool::List ReplicaPool::list() const {
  const MutexLock lock(mutex_);
  return list_;
}

void ReplicaPool::RunMaintenance() {
  const List replicas = list();
  for (const auto& replica : *replicas) {
    replica->link().PollCancellations();
    Probe(replica);
  }
}

void ReplicaPool::Probe(const std::shared_ptr<Replica>& replica) {
  if (!replica->TryStartProbe()) return;
  call_threads_.Submit([this, replica] {
    replica->Probe();
    const absl::Status eligibility = replica->CheckEligibility(GetShardUid());
    if (eligibility.ok()) last_healthy_time_ = Clock::now();
    if (absl::IsFailedPrecondition(eligibility)) replica->link().endpoint()->RequestReresolution();
    if (replica->is_down()) replica->link().PollCancellations();
  });
}

uint64_t ReplicaPool::GetShardUid() const {
  const List replicas = list();
  const auto count_replicas_with = [&](uint64_t uid) {
    return uid == 0 ? 0 : std::ranges::count(*replicas, uid, &Replica::uid);
  };
  if (const uint64_t expected = expected_uid_; count_replicas_with(expected) > 0) return expected;
  const auto known = std::ranges::count_if(*replicas, &Replica::uid);
  for (const auto& replica : *replicas) {
    if (const uint64_t uid = replica->uid(); 2 * count_replicas_with(uid) > known) return uid;
  }
  return 0;
}

void ReplicaPool::FanOut(const Replicas& replicas, const std::function<void(size_t)>& call) {
  Mutex mutex;
  ConditionVariable on_return;
  size_t running = replicas.size();
  for (size_t i = 0; i < replicas.size(); ++i) {
    call_threads_.Submit([&, i, trace = telemetry::thread_trace] {
      const telemetry::TraceScope scope(trace);
      call(i);
      const MutexLock lock(mutex);
      --running;
      on_return.NotifyOne();
    });
  }
  const MutexLock lock(mutex);
  while (running > 0) {
    for (const auto& replica : replicas) replica->link().PollCancellations();
    // One call's return often makes the others cancellable, so poll again at once.
    on_return.WaitUntil(mutex, Clock::now() + kFanOutPollInterval,
                        [&running, before = running] { return running != before; });
  }
}

bool ReplicaPool::ShouldRetry(Deadline start, Deadline now) const {
  return now < std::min(start, last_healthy_time_.load()) + kRecoveryWindow;
}

absl::Status ReplicaPool::RunWithRetries(Deadline deadline,
                                         absl::FunctionRef<absl::Status()> attempt) {
  const Deadline start = Clock::now();
  while (true) {
    absl::Status status = attempt();
    const Deadline now = Clock::now();
    // An attempt with no time left would only return a less informative error.
    if (!absl::IsUnavailable(status) || now + (2 * kRetryBackoff) > deadline ||
        !ShouldRetry(start, now) || !Sleep()) {
      return status;
    }
  }
}

bool ReplicaPool::Sleep(Clock::duration duration) {
  const MutexLock lock(mutex_);
  return !interrupt_signal_.WaitUntil(
      mutex_, Clock::now() + duration,
      [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return interrupted_; });
}

void ReplicaPool::Interrupt() {
  MutexLock lock(mutex_);
  interrupted_ = true;
  const List replicas = list_;
  lock.Unlock();
  interrupt_signal_.NotifyAll();
  for (const auto& replica : *replicas) replica->link().Interrupt();
}

absl::Status ReplicaPool::SummarizeErrors(const Replicas& replicas,
                                          std::span<const absl::Status> errors,
                                          uint64_t uid) const {
  const uint64_t actual_uid = GetShardUid();
  absl::Status permanent_error;
  bool all_misconfigured = !replicas.empty();
  std::vector<std::string> causes;
  absl::Status summary = absl::UnavailableError("no replica is ready: try again");
  for (size_t i = 0; i < replicas.size(); ++i) {
    const Replica& replica = *replicas[i];
    if (actual_uid != uid && replica.CanServe(actual_uid) && !replica.is_down()) {
      return MakeErrorWithReason(ErrorReason::kWrongShard, "the request is for another shard");
    }
    const absl::Status eligibility = replica.CheckEligibility(uid);
    const bool misconfigured = absl::IsFailedPrecondition(eligibility);
    all_misconfigured = all_misconfigured && misconfigured;
    const absl::Status failure = replica.is_down() ? errors[i] : UnwrapNoResponseError(errors[i]);
    const absl::Status error =
        replica.AnnotateWithAddress(misconfigured || failure.ok() ? eligibility : failure);
    if (error.ok()) continue;
    causes.emplace_back(error.message());
    summary = WithReasonOf(summary, error);
    if (!misconfigured && !absl::IsUnavailable(error) && !absl::IsAborted(permanent_error)) {
      permanent_error = error;
    }
  }
  if (!permanent_error.ok()) return permanent_error;
  if (!causes.empty()) summary = WithMessage(summary, absl::StrJoin(causes, "; "));
  return all_misconfigured ? WithCode(summary, absl::StatusCode::kFailedPrecondition) : summary;
}

}  // namespace fieldstone::broker
