#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "common/rpc/server.h"
#include "shard/server/shard_host.h"

namespace fieldstone::shard {

// Starts a gRPC server of ShardService and ShardBackupService for `host`, which must outlive it. A
// shutdown that exceeds its grace period calls `host.Interrupt()`. Fails if `options.listen` cannot
// be bound.
absl::StatusOr<std::unique_ptr<rpc::Server>> StartShardServer(ShardHost& host,
                                                              const rpc::ServerOptions& options);

}  // namespace fieldstone::shard
