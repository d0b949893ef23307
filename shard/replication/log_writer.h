#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "shard/index/pending_log_batch.h"
#include "shard/replication/catalog_follower.h"
#include "shard/replication/log_end_prober.h"
#include "shard/replication/log_follower.h"
#include "shard/replication/topics.h"

namespace fieldstone::replication {

class Producer;

// Makes a replica its shard's single writer (the leader). Thread-safe.
//
// It resolves writes against a store that holds the whole log, and commits them in a Kafka
// transaction. Kafka fences the transaction once another replica has taken over, so no result that
// was computed from stale state is acknowledged. After any error it resigns, and does not retry.
class LogWriter {
 public:
  // Calls fail once `stop` is requested.
  LogWriter(const Topics& topics, CatalogFollower& catalog_follower,
            const LogFollower& log_follower, LogEndProber& prober, std::stop_token stop);
  ~LogWriter();

  // Becomes the writer, unless it already is, and returns its term.
  absl::StatusOr<uint64_t> AcquireLeadership();
  // Its term if it believes that it is the writer, and otherwise zero.
  uint64_t term() const;

  // Calls `fill` to add changes to a batch, and returns once they are durable. Concurrent callers
  // share a transaction. Even without changes, success proves that `fill` saw every earlier write.
  absl::Status Commit(uint64_t term, absl::FunctionRef<absl::Status(shard::PendingLogBatch&)> fill);

  // Returns once the store holds every write that any writer has begun to commit.
  absl::Status WaitForPriorWrites(uint64_t term);

  // Implements an exclusive StoreCatalog. Repeating the last successful call succeeds.
  absl::Status CommitCatalog(uint64_t term, const shard::v1::Catalog& catalog);

 private:
  struct PendingWrite {
    uint64_t term;
    absl::FunctionRef<absl::Status(shard::PendingLogBatch&)> fill;
    std::optional<absl::Status> result;
  };

  absl::Status TakeOver() ABSL_EXCLUSIVE_LOCKS_REQUIRED(transaction_mutex_);
  absl::Status CheckTerm(uint64_t term) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(transaction_mutex_);
  // Commits as many queued writes as fit in one transaction, and sets their results.
  void CommitQueuedWrites() ABSL_EXCLUSIVE_LOCKS_REQUIRED(transaction_mutex_);
  absl::Status AddTransactionMarker(const std::string& topic)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(transaction_mutex_);
  absl::Status CommitBatch(const shard::PendingLogBatch& log_batch)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(transaction_mutex_);
  // Commits `record`, and returns the offset after it.
  absl::StatusOr<int64_t> Append(const std::string& topic, const Record& record)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(transaction_mutex_);
  // Returns `status`.
  absl::Status ResignOnError(absl::Status status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(transaction_mutex_);

  PendingWrite* PopPendingWrite();
  std::function<absl::Status()> MakeTransactionCheck() const;

  const Topics& topics_;
  CatalogFollower& catalog_follower_;
  const LogFollower& log_follower_;
  LogEndProber& prober_;
  const std::stop_token stop_;
  std::atomic<uint64_t> term_ = 0;

  // Held throughout a transaction. Also guards each PendingWrite::result.
  Mutex transaction_mutex_ ABSL_ACQUIRED_BEFORE(queue_mutex_);
  std::unique_ptr<Producer> producer_ ABSL_GUARDED_BY(transaction_mutex_);
  // Random for each term, since a truncated log can repeat the term's number.
  uint64_t writer_id_ ABSL_GUARDED_BY(transaction_mutex_) = 0;
  // The position past its last commit.
  int64_t committed_position_ ABSL_GUARDED_BY(transaction_mutex_) = 0;
  // Whether a topic's max.message.bytes has been lowered since it was read.
  bool size_limits_stale_ ABSL_GUARDED_BY(transaction_mutex_) = false;

  Mutex queue_mutex_;
  std::deque<PendingWrite*> queue_ ABSL_GUARDED_BY(queue_mutex_);
};

}  // namespace fieldstone::replication
