#include "tools/backup/retention.h"

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "common/base/error_reason.h"
#include "common/base/status_macros.h"

namespace fieldstone::backup {
namespace {

absl::StatusOr<Repository::PruneResult> PruneOrExplain(const Repository& repository, int keep_count,
                                                       std::optional<uint64_t> deployment_id) {
  absl::StatusOr<Repository::PruneResult> result = repository.Prune(keep_count, deployment_id);
  if (result.ok()) return result;
  return WithPrefix(result.status(), "cannot prune");
}

}  // namespace

absl::StatusOr<Repository::PruneResult> PruneAllDeployments(const Repository& repository,
                                                            int keep_count,
                                                            const VerifyListener& listener) {
  ASSIGN_OR_RETURN(const std::vector<int> numbers, repository.ListGenerationNumbers());
  if (std::ssize(numbers) > keep_count) {
    RETURN_IF_ERROR(VerifyGenerations(repository, std::span(numbers).last(1), listener));
  }
  return PruneOrExplain(repository, keep_count, std::nullopt);
}

absl::StatusOr<Repository::PruneResult> PruneAfterBackup(const Repository& repository,
                                                         int keep_count, const Generation& latest) {
  return PruneOrExplain(repository, keep_count, latest.deployment_id());
}

void RemoveUnreferencedFiles(const Repository& repository) {
  repository.Prune(std::numeric_limits<int>::max()).IgnoreError();
}

}  // namespace fieldstone::backup
