#include "shard/replication/sweeper.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "common/base/status_macros.h"
#include "common/shard_api/catalog.h"
#include "shard/index/idempotency_record.h"
#include "shard/replication/log_reader.h"
#include "shard/replication/producer.h"

namespace fieldstone::replication {
namespace {

using CollectionIds = absl::flat_hash_set<uint64_t>;

constexpr std::chrono::seconds kSweepCheckInterval{2};
// How many intervals a replica waits for the writer to sweep.
constexpr int kGraceIntervalCount = 5;
constexpr std::chrono::hours kIdempotencySweepInterval{1};
constexpr std::chrono::seconds kSweepCommitTimeout{30};

CollectionIds FindDroppedCollections(const shard::v1::Catalog& catalog,
                                     const storage::v1::LogPosition& state) {
  CollectionIds dropped;
  for (const auto& [id, last_record] : state.last_records()) {
    // A collection's id is the revision that made it.
    if (id <= catalog.revision()) dropped.insert(id);
  }
  for (const shard::v1::CatalogEntry* entry : ListStoredEntries(catalog))
    dropped.erase(entry->id());
  return dropped;
}

}  // namespace

absl::Status SweepLog(const Topics& topics, const shard::v1::Catalog& catalog,
                      const storage::v1::LogPosition& state, const std::stop_token& stop) {
  const CollectionIds dropped = FindDroppedCollections(catalog, state);
  ASSIGN_OR_RETURN(const auto reader,
                   LogReader::Open(topics.kafka, topics.log,
                                   dropped.empty() ? state.idempotency_records_from() : 0));
  ASSIGN_OR_RETURN(const auto producer, Producer::Open(topics.GetProducerSettings()));
  storage::v1::SweepMark mark;
  mark.mutable_collection_ids()->Add(dropped.begin(), dropped.end());
  mark.set_end(state.offset());
  mark.set_idempotency_records_from(state.offset());
  for (int64_t position = 0;
       position < (dropped.empty() ? mark.idempotency_records_from() : mark.end());) {
    if (stop.stop_requested()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::span<const Record> records, reader->Next());
    bool added = false;
    for (const Record& record : records) {
      position = record.offset + 1;
      if (!record.belongs_to_collection() || !record.value) continue;
      const bool is_unswept_idempotency_record =
          record.kind() == Record::Kind::kIdempotencyRecord &&
          record.offset >= state.idempotency_records_from();
      if (dropped.contains(record.number()) ||
          (is_unswept_idempotency_record && shard::IsExpired(record.expires_at()))) {
        RETURN_IF_ERROR(producer->Add(topics.log, {.key = record.key, .value = std::nullopt}));
        added = true;
      } else if (is_unswept_idempotency_record) {
        mark.set_idempotency_records_from(std::min(mark.idempotency_records_from(), record.offset));
      }
    }
    if (added)
      RETURN_IF_ERROR(
          producer->Commit(producer->MakeTimeoutCheck(kSweepCommitTimeout, stop)).status());
  }
  const std::string bytes = mark.SerializeAsString();
  RETURN_IF_ERROR(
      producer->Add(topics.log, {.key = Record::EncodeKey(Record::Kind::kSweep), .value = bytes}));
  return producer->Commit(producer->MakeTimeoutCheck(kSweepCommitTimeout, stop)).status();
}

void RunSweeper(const Topics& topics, const CatalogFollower& catalog_follower,
                const LogFollower& log_follower, const LogWriter& writer,
                const std::stop_token& stop) {
  Deadline idempotency_sweep_time = Clock::now() + kIdempotencySweepInterval;
  uint64_t swept_record_count = 0;
  for (int waited_intervals = 0; SleepFor(kSweepCheckInterval, stop);) {
    // Another replica is sweeping.
    if (std::exchange(swept_record_count, log_follower.swept_record_count()) !=
        log_follower.swept_record_count())
      waited_intervals = 0;
    const storage::v1::LogPosition state = log_follower.state();
    const std::shared_ptr<const shard::v1::Catalog> catalog = catalog_follower.catalog();
    const bool due =
        Clock::now() >= idempotency_sweep_time || !FindDroppedCollections(*catalog, state).empty();
    if (!log_follower.is_connected() || !log_follower.is_complete() || !due) {
      waited_intervals = 0;
      continue;
    }
    if (++waited_intervals < (writer.term() != 0 ? 2 : kGraceIntervalCount)) continue;
    waited_intervals = 0;
    const absl::Status swept = SweepLog(topics, *catalog, state, stop);
    if (swept.ok()) {
      idempotency_sweep_time = Clock::now() + kIdempotencySweepInterval;
    } else if (!stop.stop_requested()) {
      spdlog::warn("cannot yet free space in {}: {}", topics.log, std::string(swept.message()));
    }
  }
}

}  // namespace fieldstone::replication
