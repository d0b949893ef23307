#include "shard/replication/replica.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "common/shard_api/replica_lag.h"
#include "shard/replication/kafka_client.h"
#include "shard/replication/sweeper.h"

namespace fieldstone::replication {
namespace {

namespace wire = shard::v1;

// Well within kMaxReplicaLag, and about a refresh interval.
constexpr std::chrono::milliseconds kFreshnessProbeInterval{500};
constexpr std::chrono::milliseconds kStartupPollInterval{20};

// The end of the log at one time.
struct LogEndSample {
  Deadline time = Clock::now();
  std::chrono::system_clock::time_point wall_time = std::chrono::system_clock::now();
  int64_t end = 0;
  // Brokers do not wait for a rebuilding replica, so only a sample taken after the rebuild proves
  // that it is current.
  bool was_complete = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Replica>> Replica::Open(const std::filesystem::path& directory,
                                                       shard::Resources& resources,
                                                       const shard::ShardOptions& options,
                                                       const cluster::KafkaSettings& kafka,
                                                       int shard_number) {
  Topics topics(kafka, shard_number);
  for (const auto role :
       {KafkaClient::Role::kConsumer, KafkaClient::Role::kTransactionalProducer}) {
    RETURN_IF_ERROR(
        KafkaClient::Create(kafka, role, role == KafkaClient::Role::kConsumer ? "" : topics.log)
            .status());
  }
  ASSIGN_OR_RETURN(auto shard, shard::Shard::Open(directory, resources, options, topics.log));
  ASSIGN_OR_RETURN(storage::v1::LogPosition position,
                   shard::ReplicaStore(*shard).ReadLogPosition());
  std::unique_ptr<Replica> replica(new Replica(std::move(shard), resources, std::move(topics),
                                               shard_number, std::move(position)));
  replica->StartThreads();
  return replica;
}

Replica::Replica(std::unique_ptr<shard::Shard> shard, shard::Resources& resources, Topics topics,
                 int shard_number, storage::v1::LogPosition position)
    : ShardHost(*shard),
      shard_(std::move(shard)),
      resources_(resources),
      topics_(std::move(topics)),
      shard_number_(shard_number),
      catalog_follower_(topics_, *shard_, position,
                        [this](uint64_t revision) { return PrepareForSwitch(revision); }),
      prober_(topics_),
      log_follower_(topics_, store_, catalog_follower_, prober_, std::move(position)),
      writer_(topics_, catalog_follower_, log_follower_, prober_, stop_.get_token()) {}

Replica::~Replica() { stop_.request_stop(); }

void Replica::StartThreads() {
  const std::stop_token stop = stop_.get_token();
  threads_.emplace_back([this, stop] { log_follower_.Run(stop); });
  threads_.emplace_back([this, stop] {
    // The shard needs its uid to find itself in the catalog, and must not apply another cluster's.
    while (!log_follower_.is_connected()) {
      if (!SleepFor(kStartupPollInterval, stop)) return;
    }
    catalog_follower_.Run(stop);
  });
  threads_.emplace_back([this, stop] { RunFreshnessMonitor(stop); });
  threads_.emplace_back(
      [this, stop] { RunSweeper(topics_, catalog_follower_, log_follower_, writer_, stop); });
}

void Replica::RunFreshnessMonitor(const std::stop_token& stop) {
  // The samples whose end the position has not reached.
  std::deque<LogEndSample> samples;
  for (Deadline next; SleepFor(next - Clock::now(), stop);) {
    next = Clock::now() + kStartupPollInterval;
    if (!log_follower_.is_connected() || !catalog_follower_.reached_end()) continue;
    LogEndSample sample;
    sample.was_complete = log_follower_.is_complete();
    next = sample.time + kFreshnessProbeInterval;
    if (const absl::StatusOr<int64_t> end = log_follower_.FindEnd(stop); end.ok()) {
      sample.end = *end;
      samples.push_back(sample);
      log_follower_.position().WaitForWithDeadline(sample.end, next, stop);
    }
    std::optional<LogEndSample> reached;
    for (; !samples.empty() && samples.front().end <= log_follower_.position().value();
         samples.pop_front())
      reached = samples.front();
    if (!reached || !store_.RefreshAll().ok()) continue;
    log_follower_.MarkCaughtUp(reached->time, reached->wall_time);
    if (reached->was_complete) {
      fresh_as_of_ = reached->time;
    } else if (log_follower_.is_complete()) {
      next = Clock::now();
    }
  }
}

shard::ServingState Replica::serving_state() const {
  if (!log_follower_.is_complete()) return shard::ServingState::kRebuilding;
  return fresh_as_of_.load() < Clock::now() - kMaxReplicaLag ? shard::ServingState::kLagging
                                                             : shard::ServingState::kCurrent;
}

// Brokers search a lagging replica regardless. Readiness only gates rollouts and evictions, which
// must wait as long as a replica cannot show that it is current, even if Kafka is the cause.
bool Replica::IsReady() const {
  constexpr std::chrono::seconds kMaxReadyLag{15};
  return ShardHost::IsReady() && fresh_as_of_.load() >= Clock::now() - kMaxReadyLag;
}

absl::Status Replica::CheckFollowing() const {
  RETURN_IF_ERROR(WithCode(log_follower_.position().error(), absl::StatusCode::kUnavailable));
  RETURN_IF_ERROR(shard_->CheckDiskResponsive());
  if (!log_follower_.is_complete()) return shard::RebuildingError();
  // The freshness monitor keeps probing, so a caller can fail without waiting for its own probe.
  RETURN_IF_ERROR(prober_.end().error());
  return log_follower_.is_connected()
             ? absl::OkStatus()
             : absl::UnavailableError("the replica has yet to reach Kafka");
}

absl::Status Replica::CheckIsMember() const {
  const auto newest = static_cast<uint64_t>(catalog_follower_.revision().value());
  if (store_.catalog_revision() >= newest) return absl::OkStatus();
  return MakeErrorWithReason(ErrorReason::kWrongShard,
                             absl::StrCat("the shard has left the cluster: catalog revision ",
                                          newest, " does not list it"));
}

// The successor may be nearly empty on this replica, which would give partial rather than stale
// results. A broker refreshes the successor under the revision just before the switch.
absl::Status Replica::PrepareForSwitch(uint64_t revision) {
  if (serving_state() == shard::ServingState::kCurrent || refreshed_revision_ + 1 >= revision)
    return absl::OkStatus();
  return log_follower_.MarkIncomplete();
}

absl::Status Replica::CatchUp() {
  RETURN_IF_ERROR(CheckFollowing());
  RETURN_IF_ERROR(CheckIsMember());
  ASSIGN_OR_RETURN(const int64_t end, log_follower_.FindEnd(stop_.get_token()));
  return log_follower_.position().WaitFor(end, stop_.get_token());
}

wire::ReplicaState Replica::GetReplicaState() const {
  wire::ReplicaState replica_state;
  replica_state.set_shard_number(shard_number_);
  const shard::ServingState state = serving_state();
  replica_state.set_rebuilding(state == shard::ServingState::kRebuilding);
  replica_state.set_lagging(state != shard::ServingState::kCurrent);
  if (const Deadline fresh = fresh_as_of_; fresh != Deadline::min()) {
    replica_state.set_lag_ms(
        std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - fresh).count());
  }
  replica_state.set_position(log_follower_.position().value());
  replica_state.set_log_end(std::max(prober_.end().value(), replica_state.position()));
  replica_state.set_writer_term(writer_.term());
  absl::Status error = log_follower_.position().error();
  error.Update(prober_.end().error());
  error.Update(catalog_follower_.position().error());
  error.Update(shard_->CheckDiskResponsive());
  replica_state.set_error(std::string(error.message()));
  if (!error.ok()) {
    replica_state.set_error_reason(GetReasonName(WithCode(error, absl::StatusCode::kUnavailable)));
  }
  return replica_state;
}

wire::DescribeResponse Replica::Describe() const {
  // Read first, since the rest of the response is complete only once the state reports no rebuild.
  const wire::ReplicaState replica_state = GetReplicaState();
  wire::DescribeResponse response = shard_->Describe();
  *response.mutable_replica_state() = replica_state;
  return response;
}

wire::GetShardStatsResponse Replica::GetShardStats() const {
  const wire::ReplicaState replica_state = GetReplicaState();
  wire::GetShardStatsResponse response = shard_->GetShardStats();
  *response.mutable_replica_state() = replica_state;
  return response;
}

absl::StatusOr<wire::AcquireLeadershipResponse> Replica::AcquireLeadership() {
  RETURN_IF_ERROR(CheckFollowing());
  ASSIGN_OR_RETURN(const uint64_t term, writer_.AcquireLeadership());
  wire::AcquireLeadershipResponse response;
  response.set_writer_term(term);
  return response;
}

absl::Status Replica::StoreCatalog(const wire::StoreCatalogRequest& request) {
  if (!log_follower_.is_complete()) return shard::RebuildingError();
  if (request.exclusive()) {
    if (shard_number_ != 0 || request.catalog().shard_uids().empty() ||
        request.catalog().shard_uids(0) != store_.shard_uid()) {
      return absl::FailedPreconditionError(
          "the replica is not of the cluster's first shard: check the broker's cluster file");
    }
    return writer_.CommitCatalog(request.writer_term(), request.catalog());
  }
  // The shard returns the specific error for a catalog that does not list it.
  if (std::ranges::count(request.catalog().shard_uids(), store_.shard_uid()) == 0)
    return shard_->StoreCatalog(request);
  // After downtime, the catalog may come from a truncated topic, which only reading the topic
  // reveals.
  if (serving_state() != shard::ServingState::kCurrent ||
      !catalog_follower_.position().error().ok()) {
    catalog_follower_.revision().WaitForWithDeadline(
        static_cast<int64_t>(request.catalog().revision()), Clock::now() + kMaxReplicaLag,
        stop_.get_token());
  }
  return catalog_follower_.ApplyCatalog(request.catalog());
}

absl::StatusOr<wire::WriteResponse> Replica::Write(const wire::WriteRequest& request) {
  if (request.mutations().empty() && request.idempotency_records().empty()) {
    RETURN_IF_ERROR(CatchUp());
    ASSIGN_OR_RETURN(wire::WriteResponse refreshed, shard_->Write(request));
    refreshed_revision_ = request.target().catalog_revision();
    return refreshed;
  }
  // With `wait_until_searchable`, the broker then asks each replica to refresh.
  wire::WriteResponse response;
  RETURN_IF_ERROR(resources_.write_queue().Run(request.ByteSizeLong(), [&] {
    return writer_.Commit(request.target().writer_term(),
                          [&](shard::PendingLogBatch& log_batch) -> absl::Status {
                            RETURN_IF_ERROR(CheckIsMember());
                            ASSIGN_OR_RETURN(response, store_.ResolveWrite(request, log_batch));
                            return absl::OkStatus();
                          });
  }));
  return response;
}

absl::StatusOr<wire::DeleteWhereResponse> Replica::DeleteWhere(
    const wire::DeleteWhereRequest& request) {
  RETURN_IF_ERROR(writer_.WaitForPriorWrites(request.target().writer_term()));
  return store_.DeleteWhere(request,
                            [this](const wire::WriteRequest& batch) { return Write(batch); });
}

// No write under an older catalog can be committed after WaitForPriorWrites(). Such a write would
// not be logged on every replica, or would bypass a freeze.
absl::StatusOr<wire::ReadChangesResponse> Replica::ReadChanges(
    const wire::ReadChangesRequest& request) {
  RETURN_IF_ERROR(shard_->Acquire(request.target()).status());
  RETURN_IF_ERROR(writer_.WaitForPriorWrites(request.target().writer_term()));
  return shard_->ReadChanges(request);
}

void Replica::Interrupt() {
  stop_.request_stop();
  ShardHost::Interrupt();
}

}  // namespace fieldstone::replication
