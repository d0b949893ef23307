#include "shard/replication/log_follower.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "common/shard_api/replica_lag.h"
#include "shard/replication/log_identity.h"

namespace fieldstone::replication {
namespace {

using std::chrono::milliseconds;
using std::chrono::system_clock;

int64_t ToUnixMilliseconds(system_clock::time_point time) {
  return std::chrono::duration_cast<milliseconds>(time.time_since_epoch()).count();
}

std::optional<storage::v1::LogCheckpoint> GetCheckpoint(const storage::v1::LogPosition& state) {
  // An earlier release advances the position without the checkpoint.
  if (!state.has_checkpoint() || state.checkpoint().offset() + 1 != state.offset())
    return std::nullopt;
  return state.checkpoint();
}

void ApplySweepMark(const Record& record, storage::v1::LogPosition& state) {
  storage::v1::SweepMark mark;
  const std::string_view bytes = record.value.value_or("");
  if (!mark.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return;
  state.set_idempotency_records_from(
      std::max(state.idempotency_records_from(), mark.idempotency_records_from()));
  auto& last_records = *state.mutable_last_records();
  for (const uint64_t id : mark.collection_ids()) {
    if (const auto last = last_records.find(id);
        last != last_records.end() && last->second < mark.end())
      last_records.erase(last);
  }
}

}  // namespace

LogFollower::LogFollower(const Topics& topics, shard::ReplicaStore store,
                         const CatalogFollower& catalog_follower, LogEndProber& prober,
                         storage::v1::LogPosition stored)
    : topics_(topics),
      store_(store),
      catalog_follower_(catalog_follower),
      prober_(prober),
      position_("reading from Kafka", stored.offset()),
      complete_(stored.complete()),
      state_(std::move(stored)) {
  state_.set_topic(topics.log);
}

void LogFollower::Run(const std::stop_token& stop) {
  RunWithRetries(position_, stop,
                 [&] { return must_rebuild_ ? absl::OkStatus() : ConsumeLog(stop); });
  CopyCatalogCheckpoint();
  // If saving fails, the records are only read again.
  if (store_.shard_uid() != 0) SaveState().IgnoreError();
}

absl::StatusOr<int64_t> LogFollower::FindEnd(const std::stop_token& stop) {
  // Probes would grow a truncated log until other replicas could no longer detect the truncation.
  RETURN_IF_ERROR(CheckNotTruncated());
  const int64_t position = position_.value();
  ASSIGN_OR_RETURN(const int64_t end, prober_.FindEnd(stop));
  if (end > position) return end;
  return RecordTruncation();
}

absl::Status LogFollower::RecordTruncation() {
  {
    const MutexLock lock(mutex_);
    state_.set_log_truncated(true);
    RETURN_IF_ERROR(store_.WriteLogPosition(state_));
  }
  return CheckNotTruncated();
}

absl::Status LogFollower::CheckNotTruncated() const {
  // Collection ids are catalog revisions, so the log is meaningless under another catalog.
  RETURN_IF_ERROR(catalog_follower_.CheckNotTruncated());
  const MutexLock lock(mutex_);
  return state_.log_truncated() ? MakeTruncatedLogError(topics_.log) : absl::OkStatus();
}

void LogFollower::MarkCaughtUp(Deadline time, system_clock::time_point wall_time) {
  const MutexLock lock(mutex_);
  state_.set_caught_up_at(ToUnixMilliseconds(wall_time));
  // The log may have grown a long way during a rebuild.
  if (complete_ || time <= incomplete_since_ || Clock::now() - time > 2 * kMaxReplicaLag) return;
  state_.set_complete(true);
  complete_ = true;
  spdlog::info("has read {} to its end, and is serving", topics_.log);
}

absl::Status LogFollower::MarkIncomplete() {
  const MutexLock lock(mutex_);
  incomplete_since_ = Clock::now();
  state_.set_complete(false);
  if (complete_.exchange(false))
    spdlog::warn("has missed a re-indexing, and is not searched until it has caught up");
  return store_.WriteLogPosition(state_);
}

storage::v1::LogPosition LogFollower::state() const {
  const MutexLock lock(mutex_);
  return state_;
}

absl::Status LogFollower::Connect(const std::stop_token& stop) {
  const IfMissing if_missing = store_.shard_uid() == 0 ? IfMissing::kCreate : IfMissing::kFail;
  ASSIGN_OR_RETURN(tombstone_retention_, topics_.PrepareTopic(topics_.log, if_missing, stop));
  ASSIGN_OR_RETURN(const uint64_t uid, ReadOrCreateLogId(topics_, if_missing, stop));
  if (store_.shard_uid() == 0) RETURN_IF_ERROR(store_.JoinLog(uid, state()));
  if (uid != store_.shard_uid())
    return MakeLostLogError(topics_.log,
                            "is a new one, not the one that this replica has followed");
  RETURN_IF_ERROR(FindEnd(stop).status());
  const MutexLock lock(mutex_);
  if (state_.offset() == 0) state_.set_caught_up_at(ToUnixMilliseconds(system_clock::now()));
  return absl::OkStatus();
}

absl::Status LogFollower::ConsumeLog(const std::stop_token& stop) {
  RETURN_IF_ERROR(Connect(stop));
  ASSIGN_OR_RETURN(const auto reader,
                   VerifyingLogReader::Open(topics_.kafka, topics_.log, position_.value(),
                                            GetCheckpoint(state())));
  connected_ = true;
  const absl::Cleanup disconnect = [this] { connected_ = false; };
  // Nothing is applied until the catalog's topic has been verified.
  constexpr milliseconds kPollInterval{10};
  while (!catalog_follower_.reached_end() && SleepFor(kPollInterval, stop))
    RETURN_IF_ERROR(CheckNotTruncated());
  while (!stop.stop_requested()) {
    const absl::StatusOr<std::span<const Record>> next = reader->Next(stop);
    if (absl::IsDataLoss(next.status())) {
      spdlog::error("{}", std::string(next.status().message()));
      return RecordTruncation();
    }
    RETURN_IF_ERROR(next.status());
    const std::span<const Record> records = *next;

    RETURN_IF_ERROR(CheckNotTruncated());
    if (MayHaveMissedDeletes(records)) {
      must_rebuild_ = true;
      return absl::DataLossError(
          absl::StrCat("it has been behind for over half of the delete.retention.ms of ",
                       topics_.log, ", so it may have missed deletes and must rebuild"));
    }
    ASSIGN_OR_RETURN(const bool changed, ApplyRecords(records, stop));
    AdvanceState(records, *reader);
    if (CopyCatalogCheckpoint() || changed || complete_ != saved_complete_ ||
        Clock::now() >= save_deadline_)
      RETURN_IF_ERROR(SaveState());
    if (!records.empty()) position_.Advance(records.back().offset + 1);
  }
  return absl::OkStatus();
}

// Compaction silently removes a tombstone no sooner than the retention period after it was written.
// Half of that period is a margin for clock skew. If the offsets have no gap, nothing was removed.
bool LogFollower::MayHaveMissedDeletes(std::span<const Record> records) const {
  const MutexLock lock(mutex_);
  const bool has_gap =
      !records.empty() && records.back().offset + 1 - state_.offset() != std::ssize(records);
  return has_gap && milliseconds(ToUnixMilliseconds(system_clock::now()) - state_.caught_up_at()) >
                        tombstone_retention_ / 2;
}

absl::StatusOr<bool> LogFollower::ApplyRecords(std::span<const Record> records,
                                               const std::stop_token& stop) {
  uint64_t revision = 0;
  std::map<uint64_t, std::vector<shard::Change>> by_collection;
  for (const Record& record : records) {
    if (const std::optional<shard::Change> change = record.ToChange()) {
      revision = std::max(revision, record.revision);
      by_collection[change->collection_id].push_back(*change);
    }
  }
  // After this, a collection that the shard lacks is one that has been dropped.
  RETURN_IF_ERROR(catalog_follower_.revision().WaitFor(static_cast<int64_t>(revision), stop));
  for (const auto& [id, changes] : by_collection) RETURN_IF_ERROR(store_.ApplyChanges(changes));
  return !by_collection.empty();
}

bool LogFollower::CopyCatalogCheckpoint() {
  const std::optional<storage::v1::LogCheckpoint> checkpoint = catalog_follower_.checkpoint();
  const MutexLock lock(mutex_);
  if (!checkpoint || checkpoint->fingerprint() == state_.catalog_checkpoint().fingerprint())
    return false;
  // A shard outside the cluster does not store the catalog, and must reread it after a restart.
  if (std::cmp_less(store_.catalog_revision(), catalog_follower_.revision().value())) return false;
  *state_.mutable_catalog_checkpoint() = *checkpoint;
  return true;
}

void LogFollower::AdvanceState(std::span<const Record> records, const VerifyingLogReader& reader) {
  const MutexLock lock(mutex_);
  if (const auto& checkpoint = reader.checkpoint()) *state_.mutable_checkpoint() = *checkpoint;
  for (const Record& record : records) {
    state_.set_offset(record.offset + 1);
    if (record.belongs_to_collection() && record.value)
      (*state_.mutable_last_records())[record.number()] = record.offset;
    if (record.kind() == Record::Kind::kTakeover) latest_term_ = record.offset + 1;
    if (!record.value && record.sequence == 0) ++swept_record_count_;
    if (record.kind() == Record::Kind::kSweep) ApplySweepMark(record, state_);
  }
}

absl::Status LogFollower::SaveState() {
  const MutexLock lock(mutex_);
  RETURN_IF_ERROR(store_.WriteLogPosition(state_));
  saved_complete_ = state_.complete();
  save_deadline_ =
      Clock::now() + std::min<milliseconds>(tombstone_retention_ / 10, std::chrono::minutes(1));
  return absl::OkStatus();
}

}  // namespace fieldstone::replication
