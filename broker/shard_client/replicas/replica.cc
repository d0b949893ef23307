#include "broker/shard_client/replicas/replica.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/shard_client/remote/shard_link.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "common/text/analyzer_version.h"

namespace fieldstone::broker {
namespace {

namespace wire = shard::v1;

constexpr std::chrono::seconds kMaxKafkaElectionTime{12};

// Reads avoid a replica once it is unresponsive, which costs little if it was only slow. Writes
// wait until it is down, since electing a new writer costs more.
constexpr std::chrono::milliseconds kUnresponsiveTimeout{500};
constexpr std::chrono::seconds kDownTimeout{2};

absl::Status CheckCanServe(const wire::DescribeResponse& description) {
  if (description.analyzer_version() != GetAnalyzerVersion()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "analyses text with version '", description.analyzer_version(), "' and this broker with '",
        GetAnalyzerVersion(), "': run the same build of fieldstone on both"));
  }
  const bool ready = !description.replica_state().rebuilding() && description.shard_uid() != 0;
  return ready ? absl::OkStatus() : ReplicaRebuildingError(description.replica_state());
}

}  // namespace

bool IsReplicaSpecificError(const absl::Status& error) {
  if (IsOverloaded(error)) return true;
  return !absl::IsInvalidArgument(error) && !absl::IsNotFound(error) &&
         !absl::IsResourceExhausted(error) && !absl::IsDeadlineExceeded(error);
}

Replica::Replica(int shard_number, const std::string& address)
    : shard_number_(shard_number), shard_(address) {}

bool Replica::TryStartProbe() {
  Deadline idle = kNoDeadline;
  return probe_start_.compare_exchange_strong(idle, Clock::now());
}

void Replica::Probe() {
  const Deadline request_time = Clock::now();
  const absl::Status status = GetShardStats({request_time + kDownTimeout}).status();
  if (!status.ok() && !absl::IsFailedPrecondition(status)) {
    const MutexLock lock(mutex_);
    // A server that has responded to a later request is not down.
    if (request_time >= last_update_time_) SetEligibility(status, /*is_down=*/true);
  }
  probe_start_ = kNoDeadline;
}

template <typename Response>
absl::Status Replica::CheckIsReplica(Deadline request_time,
                                     const absl::StatusOr<Response>& response) {
  if (!response.ok() && !absl::IsFailedPrecondition(response.status())) return response.status();
  absl::Status eligibility;
  if (!response.ok() || !response->has_replica_state()) {
    eligibility = absl::FailedPreconditionError(absl::StrCat(
        "is not a replica: start it as `fieldstone shard --cluster FILE --shard-number ",
        shard_number_, "`, or correct its address in the cluster file"));
  } else if (const uint32_t number = response->replica_state().shard_number();
             std::cmp_not_equal(number, shard_number_)) {
    eligibility = absl::FailedPreconditionError(
        absl::StrCat("is a replica of shard ", number, ", not of shard ", shard_number_,
                     ": correct its --shard-number, or its position in the cluster file"));
  }
  if (!eligibility.ok()) UpdateState(request_time, eligibility, {});
  return eligibility;
}

absl::StatusOr<wire::GetShardStatsResponse> Replica::GetShardStats(const CallOptions& options) {
  const Deadline request_time = Clock::now();
  absl::StatusOr<wire::GetShardStatsResponse> response =
      Call(wire::GetShardStatsRequest(), options);
  RETURN_IF_ERROR(CheckIsReplica(request_time, response));
  if (response->replica_state().rebuilding()) {
    UpdateState(request_time, ReplicaRebuildingError(response->replica_state()),
                response->replica_state());
  } else if (!needs_describe_) {
    UpdateState(request_time, absl::OkStatus(), response->replica_state());
  } else if (absl::Status status = Describe(options).status(); absl::IsFailedPrecondition(status)) {
    return status;
  }
  return response;
}

absl::StatusOr<wire::DescribeResponse> Replica::Describe(const CallOptions& options) {
  const Deadline request_time = Clock::now();
  absl::StatusOr<wire::DescribeResponse> response = Call(wire::DescribeRequest(), options);
  RETURN_IF_ERROR(CheckIsReplica(request_time, response));
  const absl::Status eligibility = CheckCanServe(*response);
  UpdateState(request_time, eligibility, response->replica_state(), &*response);
  RETURN_IF_ERROR(eligibility);
  return response;
}

void Replica::UpdateState(Deadline request_time, const absl::Status& eligibility,
                          const wire::ReplicaState& replica_state,
                          const wire::DescribeResponse* description) {
  const MutexLock lock(mutex_);
  if (retired_) return;
  if (description != nullptr && eligibility.ok()) {
    uid_ = description->shard_uid();
    revision_ = description->catalog().revision();
    needs_describe_ = false;
  }
  if (request_time < last_update_time_) return;
  last_update_time_ = request_time;
  log_error_ = GetReplicaError(replica_state);
  log_unreachable_ = !replica_state.error().empty();
  lag_exceeds_election_ = std::chrono::milliseconds(replica_state.lag_ms()) > kMaxKafkaElectionTime;
  lagging_ = replica_state.lagging();
  position_ = replica_state.position();
  writer_term_ = replica_state.writer_term();
  is_eligible_ = eligibility.ok();
  SetEligibility(eligibility, /*is_down=*/false);
}

void Replica::SetEligibility(const absl::Status& eligibility, bool is_down) {
  if (eligibility.ok()) {
    if (has_logged_error_) spdlog::info("shard {}: replica {} is back", shard_number_, address());
  } else {
    needs_describe_ = true;
    const bool is_new =
        !has_logged_error_ || is_down != is_down_ || eligibility.code() != eligibility_.code();
    if (is_new && !link().interrupted()) {
      spdlog::warn("shard {}: {}", shard_number_,
                   std::string(AnnotateWithAddress(eligibility).message()));
    }
  }
  has_logged_error_ = !eligibility.ok();
  eligibility_ = eligibility;
  is_down_ = is_down;
}

absl::Status Replica::StoreCatalog(const wire::StoreCatalogRequest& request,
                                   const CallOptions& options) {
  RETURN_IF_ERROR(Call(request, options).status());
  const MutexLock lock(mutex_);
  revision_ = std::max(revision_.load(), request.catalog().revision());
  return absl::OkStatus();
}

absl::Status Replica::AcquireLeadership(const CallOptions& options) {
  ASSIGN_OR_RETURN(const wire::AcquireLeadershipResponse response,
                   Call(wire::AcquireLeadershipRequest(), options));
  const MutexLock lock(mutex_);
  last_update_time_ = Clock::now();
  writer_term_ = response.writer_term();
  log_unreachable_ = false;
  return absl::OkStatus();
}

bool Replica::RecordTargetMismatch(const wire::Target& target) {
  needs_describe_ = true;
  return revision_.exchange(0) >= target.catalog_revision();
}

void Replica::Retire() {
  {
    const MutexLock lock(mutex_);
    retired_ = is_down_ = true;
    is_eligible_ = false;
    last_update_time_ = kNoDeadline;
    eligibility_ = absl::UnavailableError("has left the cluster file");
  }
  shard_.Retire();
  link().PollCancellations();
}

bool Replica::IsUnresponsive(Deadline now) const {
  return is_down_ || probe_start_.load() < now - kUnresponsiveTimeout;
}

ReplicaHealth Replica::GetHealth(const wire::Target& target, Deadline now) const {
  if (!CanServe(target.shard_uid())) return ReplicaHealth::kUnusable;
  if (IsUnresponsive(now)) return ReplicaHealth::kUnresponsive;
  if (lagging_) return ReplicaHealth::kLagging;
  return log_unreachable_ || revision_ < target.catalog_revision() ? ReplicaHealth::kSuspect
                                                                   : ReplicaHealth::kCurrent;
}

absl::Status Replica::CheckEligibility(uint64_t uid) const {
  const MutexLock lock(mutex_);
  RETURN_IF_ERROR(eligibility_);
  if (uid_ == uid) return absl::OkStatus();
  if (uid == 0) {
    return absl::UnavailableError(
        absl::StrCat("follows the log ", absl::Hex(uid_.load()),
                     ", and another replica does not: give them all the same cluster file"));
  }
  return absl::FailedPreconditionError(
      "holds a shard of another cluster: start it with this cluster's file and an empty --data");
}

absl::Status Replica::GetLogError() const {
  const MutexLock lock(mutex_);
  return log_unreachable_ && !is_down_ ? log_error_ : absl::OkStatus();
}

absl::Status Replica::AnnotateWithAddress(const absl::Status& status) const {
  return WithPrefix(status, absl::StrCat("replica ", address()));
}

}  // namespace fieldstone::broker
