#include "broker/shard_client/replicas/replica_refresh.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "broker/shard_client/remote/shard_link.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "common/shard_api/catalog.h"
#include "common/shard_api/replica_lag.h"

namespace fieldstone::broker {
namespace {

namespace wire = shard::v1;

absl::Status RefreshReplica(Replica& replica, const wire::Target& target,
                            CatalogChangePolicy policy, const CallOptions& options) {
  wire::WriteRequest request;
  *request.mutable_target() = target;
  request.set_wait_until_searchable(true);
  absl::Status status = replica.Call(request, options).status();
  if (!absl::IsAborted(status)) return status;

  ASSIGN_OR_RETURN(const wire::DescribeResponse description, replica.Describe(options));
  const wire::Catalog& catalog = description.catalog();
  const bool catalog_is_newer = catalog.revision() > target.catalog_revision();
  if (catalog_is_newer && policy == CatalogChangePolicy::kAbort) return status;
  // The collection was deleted, or replaced by a successor that was refreshed before the switch.
  if (catalog_is_newer && std::ranges::count(ListStoredEntries(catalog), target.collection_id(),
                                             &wire::CatalogEntry::id) == 0) {
    return absl::OkStatus();
  }
  request.mutable_target()->set_catalog_revision(catalog.revision());
  status = replica.Call(request, options).status();
  return absl::IsAborted(status) ? WithCode(status, absl::StatusCode::kUnavailable) : status;
}

// Returns whether no broker searches `replica`. Calls it, since the last probe may be out of date.
bool IsExcludedFromSearch(Replica& replica, uint64_t uid, const CallOptions& options) {
  if (replica.CanServe(uid)) return false;
  if (replica.retired()) return true;
  const absl::StatusOr<wire::GetShardStatsResponse> state = replica.GetShardStats(options);
  return (state.ok() && state->replica_state().rebuilding()) ||
         (!replica.is_down() && absl::IsFailedPrecondition(replica.CheckEligibility(uid)));
}

}  // namespace

absl::Status WaitUntilSearchable(ReplicaPool& pool, const wire::Target& target,
                                 CatalogChangePolicy policy) {
  const uint64_t uid = target.shard_uid();
  pool.SetExpectedUid(uid);
  const Deadline end = Clock::now() + kMaxReplicaLag;
  const ReplicaPool::List list = pool.list();
  const Replicas& replicas = *list;
  std::vector<absl::Status> errors(replicas.size());
  std::atomic<bool> confirmed = false;
  std::atomic<bool> aborted = false;
  pool.FanOut(replicas, [&](size_t i) {
    Replica& replica = *replicas[i];
    const CallOptions options = {.should_cancel = [&] {
      return aborted || (Clock::now() > end && (confirmed || replica.is_down()));
    }};
    do {
      if (IsExcludedFromSearch(replica, uid, options)) return;
      if (!replica.CanServe(uid)) continue;
      errors[i] = RefreshReplica(replica, target, policy, options);
      if (errors[i].ok()) {
        confirmed = true;
        return;
      }
      if (absl::IsAborted(errors[i])) aborted = true;
    } while (!aborted && Clock::now() <= end && pool.Sleep());
  });
  if (confirmed && !aborted) return absl::OkStatus();
  if (!pool.IsCurrent(list)) return WaitUntilSearchable(pool, target, policy);
  return pool.SummarizeErrors(replicas, errors, uid);
}

}  // namespace fieldstone::broker
