#pragma once

#include <filesystem>
#include <functional>

#include "absl/status/status.h"
#include "tools/backup/repository.h"

namespace fieldstone::backup {

// Writes each shard of `generation` to the new directory that `get_shard_path` returns for its
// number. A replica's files become those of an unreplicated shard. Returns DATA_LOSS if a file is
// damaged.
absl::Status UnpackGeneration(const Repository& repository, const Generation& generation,
                              const std::function<std::filesystem::path(int)>& get_shard_path,
                              const ProgressCallback& on_progress);

}  // namespace fieldstone::backup
