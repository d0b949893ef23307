#pragma once

#include <stop_token>

#include "shard/replication/catalog_follower.h"
#include "shard/replication/log_follower.h"
#include "shard/replication/log_writer.h"
#include "shard/replication/topics.h"

namespace fieldstone::replication {

// Writes tombstones for the records that compaction would otherwise keep in a shard's log forever:
// those of dropped collections, and expired idempotency records. Neither can become live again, so
// any replica may do this without fencing. It reads the whole log only after a collection is
// dropped.
absl::Status SweepLog(const Topics& topics, const shard::v1::Catalog& catalog,
                      const storage::v1::LogPosition& state, const std::stop_token& stop);

// Calls SweepLog() whenever it is due, until `stop`. Other replicas let the writer go first.
void RunSweeper(const Topics& topics, const CatalogFollower& catalog_follower,
                const LogFollower& log_follower, const LogWriter& writer,
                const std::stop_token& stop);

}  // namespace fieldstone::replication
