#pragma once

#include <memory>
#include <string>

#include "common/shard_api/shard_client.h"
#include "shard/searcher.h"
#include "shard/shard.h"

namespace fieldstone::shard {

// Returns a client of `shard`, for a broker in the same process. `shard` must outlive it.
// `location` identifies the shard in messages, and is usually its directory.
std::unique_ptr<ShardClient> MakeLocalShard(Shard& shard, std::string location,
                                            EvaluationMode evaluation = EvaluationMode::kPruned);

}  // namespace fieldstone::shard
