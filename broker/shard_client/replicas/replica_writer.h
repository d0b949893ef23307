#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "broker/shard_client/replicas/replica_pool.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"

namespace fieldstone::broker {

// Returns the replica with the highest writer term among those that are up and can serve `uid`, or
// null if none has a term.
std::shared_ptr<Replica> FindWriter(const Replicas& replicas, uint64_t uid);

// Runs calls on a shard's writer, and elects one when none is usable. A wrong choice costs only
// time, since Kafka fences every writer but the latest. Thread-safe.
class ReplicaWriter {
 public:
  // Makes one attempt under `term`. Must be idempotent.
  using Call = std::function<absl::Status(Replica&, uint64_t term, const CallOptions&)>;

  struct Outcome {
    absl::Status status;
    // Whether an attempt before the one that returned `status` may have taken effect.
    bool in_doubt = false;
  };

  explicit ReplicaWriter(ReplicaPool& pool) : pool_(pool) {}

  // Retries `call` while it returns UNAVAILABLE, for about ten seconds or until `deadline`.
  Outcome Run(uint64_t uid, Deadline deadline, const Call& call);

 private:
  class LeaderCall;

  ReplicaPool& pool_;
  // Held during an election, so that a broker's concurrent calls elect one writer.
  TimedMutex election_mutex_;
};

}  // namespace fieldstone::broker
