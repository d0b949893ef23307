#pragma once

#include <memory>

#include "common/shard_api/backup_source.h"

namespace fieldstone::broker {

class ShardLink;

// Returns a BackupSource that calls ShardBackupService through `link`.
std::shared_ptr<BackupSource> MakeRemoteBackupSource(std::shared_ptr<ShardLink> link);

}  // namespace fieldstone::broker
