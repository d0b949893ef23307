#pragma once

#include "tools/cli/command.h"
#include "tools/embedded/deployment.h"

// The flags of commands that open shards in this process. `options` must outlive `command`.
namespace fieldstone::cli {

// Declares --memory and --no-merge.
void DeclareTuningFlags(Command& command, embedded::StorageOptions& options);

// Declares --shards.
void DeclareShardCountFlag(Command& command, embedded::DeploymentOptions& options);

}  // namespace fieldstone::cli
