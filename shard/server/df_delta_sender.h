#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "common/base/deadline.h"
#include "fieldstone/shard/v1/shard.pb.h"
#include "shard/snapshot.h"

namespace fieldstone::shard {

// Keeps one broker's cached document frequency tables current, by attaching deltas to the results
// of its rank steps. Not thread-safe.
class DfDeltaSender {
 public:
  // If `known_generation` is older than `snapshot`, adds the deltas between them to `step_result`,
  // or sets `table_needed` if the snapshot's history does not reach back that far.
  void AppendDfDeltas(uint64_t collection_id, uint64_t known_generation, const Snapshot& snapshot,
                      v1::SearchStepResult& step_result);

 private:
  struct LastSend {
    uint64_t from_generation = 0;
    Deadline time;
  };

  // Keyed by collection id.
  absl::flat_hash_map<uint64_t, LastSend> last_sends_;
};

}  // namespace fieldstone::shard
