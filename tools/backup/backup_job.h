#pragma once

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "common/api/backup_client.h"
#include "common/api/retry.h"
#include "tools/backup/repository.h"

namespace fieldstone::backup {

struct BackupOptions {
  RetryPolicy retry;
  ProgressCallback on_progress;
  // Receives problems that do not stop the backup. Both callbacks are required.
  std::function<void(const std::string&)> on_warning;
};

// Adds a backup of all of `source` to `repository`, and returns its manifest. A table that an
// earlier backup stored is verified instead of downloaded, so every file of the result has been
// verified. After an error the repository's generations are unchanged.
absl::StatusOr<Generation> CreateBackup(BackupClient& source, const Repository& repository,
                                        const BackupOptions& options);

}  // namespace fieldstone::backup
