#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "fieldstone/shard/v1/shard.pb.h"
#include "shard/index/cpu_throttle.h"
#include "shard/segment/segment.h"
#include "shard/snapshot.h"

namespace fieldstone::shard {

// Returns the change in each term's df if the segments `added` join `before` and the documents with
// the sequence numbers `deleted` are removed. Returns null on a read error, or if the work would
// delay a refresh; brokers then fetch the whole df table.
std::shared_ptr<const v1::DfDeltas> ComputeDfDeltas(
    const Snapshot& before, std::span<const std::shared_ptr<const Segment>> added,
    std::span<const uint64_t> deleted, CpuThrottle& throttle);

}  // namespace fieldstone::shard
