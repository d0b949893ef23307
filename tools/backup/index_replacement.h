#pragma once

#include <filesystem>
#include <functional>

#include "absl/status/status.h"

namespace fieldstone::backup {

// Replaces the index of the data directory at `path`, which is created if missing, with the one
// that `build` creates in the empty staging directory that it receives. An existing index is an
// error unless `overwrite`, and stays intact until `build` has succeeded. A crash leaves the old
// index, the new one, or a directory that fails to open.
absl::Status ReplaceIndex(const std::filesystem::path& path, bool overwrite,
                          const std::function<absl::Status(const std::filesystem::path&)>& build);

}  // namespace fieldstone::backup
