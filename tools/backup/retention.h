#pragma once

#include "absl/status/statusor.h"
#include "tools/backup/repository.h"
#include "tools/backup/verify.h"

// The retention policies, which decide what Repository::Prune() may remove. Each needs a repository
// that was opened for modification.
namespace fieldstone::backup {

// Keeps the newest `keep_count` generations, counting those of every deployment. Removes none
// unless the newest passes verification, since an older one may be the last that can be restored.
absl::StatusOr<Repository::PruneResult> PruneAllDeployments(const Repository& repository,
                                                            int keep_count,
                                                            const VerifyListener& listener);

// Keeps the newest `keep_count` generations of the deployment that `latest` was just taken from,
// and all those of others. A server that has lost its data is a new deployment, so its backups
// cannot displace the earlier ones.
absl::StatusOr<Repository::PruneResult> PruneAfterBackup(const Repository& repository,
                                                         int keep_count, const Generation& latest);

// Removes the files that interrupted backups left. Ignores errors, since the next backup retries.
void RemoveUnreferencedFiles(const Repository& repository);

}  // namespace fieldstone::backup
