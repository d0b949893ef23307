#include "shard/server/df_delta_sender.h"

#include <chrono>
#include <span>

#include "common/shard_api/wire_conversion.h"

namespace fieldstone::shard {
namespace {

// Steps that were in flight when deltas were sent do not need them again.
constexpr std::chrono::milliseconds kResendInterval{100};
// A pinned snapshot may be this many generations older than the broker's table. A restart changes
// the generation by more.
constexpr uint64_t kMaxPinnedGenerations = 1 << 16;

}  // namespace

void DfDeltaSender::AppendDfDeltas(uint64_t collection_id, uint64_t known_generation,
                                   const Snapshot& snapshot, v1::SearchStepResult& step_result) {
  if (known_generation - snapshot.generation() < kMaxPinnedGenerations) return;
  const uint64_t generation_lag = snapshot.generation() - known_generation;
  if (generation_lag > snapshot.history().size()) return step_result.set_table_needed(true);

  LastSend& last_send = last_sends_[collection_id];
  const Deadline now = Clock::now();
  if (last_send.from_generation == known_generation && now < last_send.time + kResendInterval) {
    return;
  }
  last_send = {known_generation, now};
  v1::DfDeltas& deltas = *step_result.mutable_df_deltas();
  for (const auto& step : std::span(snapshot.history()).last(generation_lag))
    deltas.MergeFrom(*step);
  deltas.set_from_generation(known_generation);
  deltas.set_to_generation(snapshot.generation());
  PackTotals(snapshot.totals(), *deltas.mutable_totals());
}

}  // namespace fieldstone::shard
