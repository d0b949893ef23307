#include "broker/shard_client/replicas/replica_catalog.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "broker/shard_client/remote/shard_link.h"
#include "common/base/status_macros.h"

namespace fieldstone::broker {
namespace {

namespace wire = shard::v1;

// How long a call waits for a slow replica once another has responded. Searches can block on it.
constexpr std::chrono::milliseconds kStragglerTimeout{250};

// Returns each replica's status. `already_stored` is whether some replica has the catalog already.
std::vector<absl::Status> StoreCatalogOnEach(ReplicaPool& pool, const Replicas& replicas,
                                             const wire::StoreCatalogRequest& request,
                                             Deadline deadline, bool already_stored) {
  std::vector<absl::Status> results(replicas.size());
  std::atomic<Deadline> first_stored_time = already_stored ? Clock::now() : kNoDeadline;
  pool.FanOut(replicas, [&](size_t i) {
    Replica& replica = *replicas[i];
    const auto should_cancel = [&] {
      const Deadline now = Clock::now();
      return first_stored_time.load() <=
             (replica.IsUnresponsive(now) ? now : now - kStragglerTimeout);
    };
    results[i] = replica.StoreCatalog(request, {deadline, should_cancel});
    if (results[i].ok()) first_stored_time = std::min(first_stored_time.load(), Clock::now());
  });
  return results;
}

absl::StatusOr<wire::DescribeResponse> TryDescribeReplicas(ReplicaPool& pool, Deadline deadline) {
  const ReplicaPool::List list = pool.list();
  const Replicas& replicas = *list;
  std::vector<absl::StatusOr<wire::DescribeResponse>> results(replicas.size());
  std::atomic<bool> has_response = false;
  const Deadline straggler_deadline = Clock::now() + kStragglerTimeout;
  pool.FanOut(replicas, [&](size_t i) {
    Replica& replica = *replicas[i];
    const auto should_cancel = [&] {
      // The first shard's writer may be the only replica that has the latest revision.
      const bool owns_catalog = pool.shard_number() == 0 && replica.writer_term() != 0;
      const Deadline now = Clock::now();
      return has_response &&
             (replica.IsUnresponsive(now) || (now > straggler_deadline && !owns_catalog));
    };
    results[i] = replica.Describe({deadline, should_cancel});
    if (results[i].ok() && results[i]->shard_uid() == pool.GetShardUid()) has_response = true;
  });

  const uint64_t uid = pool.GetShardUid();
  const auto revision = [&](size_t i) { return results[i]->catalog().revision(); };
  std::vector<size_t> eligible;
  std::vector<absl::Status> errors;
  for (size_t i = 0; i < replicas.size(); ++i) {
    if (results[i].ok() && results[i]->shard_uid() == uid) eligible.push_back(i);
    errors.push_back(results[i].status());
  }
  if (eligible.empty()) return pool.SummarizeErrors(replicas, errors, uid);

  const size_t newest = std::ranges::max(eligible, {}, revision);
  Replicas outdated;
  for (const size_t i : eligible) {
    if (revision(i) < revision(newest)) outdated.push_back(replicas[i]);
  }
  if (!outdated.empty()) {
    wire::StoreCatalogRequest request;
    *request.mutable_catalog() = results[newest]->catalog();
    StoreCatalogOnEach(pool, outdated, request, kNoDeadline, /*already_stored=*/true);
  }
  return std::move(results[newest]);
}

}  // namespace

absl::StatusOr<wire::DescribeResponse> DescribeReplicas(ReplicaPool& pool, Deadline deadline) {
  absl::StatusOr<wire::DescribeResponse> description;
  RETURN_IF_ERROR(pool.RunWithRetries(
      deadline, [&] { return (description = TryDescribeReplicas(pool, deadline)).status(); }));
  return description;
}

absl::Status BroadcastCatalog(ReplicaPool& pool, const wire::StoreCatalogRequest& request,
                              Deadline deadline) {
  return pool.RunWithRetries(deadline, [&] {
    const uint64_t uid = pool.GetShardUid();
    Replicas eligible = *pool.list();
    std::erase_if(eligible, [uid](const auto& replica) { return !replica->CanServe(uid); });
    const std::vector<absl::Status> results =
        StoreCatalogOnEach(pool, eligible, request, deadline, /*already_stored=*/false);
    return std::ranges::any_of(results, &absl::Status::ok)
               ? absl::OkStatus()
               : pool.SummarizeErrors(eligible, results, uid);
  });
}

bool HaveDifferentCatalogs(const ReplicaPool& pool) {
  const uint64_t uid = pool.GetShardUid();
  const Deadline now = Clock::now();
  const ReplicaPool::List replicas = pool.list();
  std::optional<uint64_t> seen;
  for (const auto& replica : *replicas) {
    if (!replica->CanServe(uid) || replica->IsUnresponsive(now)) continue;
    if (seen && *seen != replica->revision()) return true;
    seen = replica->revision();
  }
  return false;
}

}  // namespace fieldstone::broker
