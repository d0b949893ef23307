#include "tools/cli/storage_flags.h"

#include "common/base/limits.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"

namespace fieldstone::cli {

void DeclareTuningFlags(Command& command, embedded::StorageOptions& options) {
  constexpr size_t kMinMemoryBytes = size_t{16} << 20;
  command.AddOption("--memory", "SIZE", BindSize(options.memory_bytes, kMinMemoryBytes),
                    "Memory for caches, buffers and indexing (default " +
                        FormatBytes(shard::Resources::kDefaultMemoryBytes) + ")");
  command.AddSwitch("--no-merge", options.no_merge, "Do not merge segments in the background");
}

void DeclareShardCountFlag(Command& command, embedded::DeploymentOptions& options) {
  command.AddOption("--shards", "N", BindInteger(options.shard_count, 1, kMaxShards),
                    "Shards in the directory (default its own count, or 1)");
}

}  // namespace fieldstone::cli
