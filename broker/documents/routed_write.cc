#include "broker/documents/routed_write.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "broker/catalog/catalog_edits.h"
#include "common/base/error_reason.h"
#include "common/base/hash.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/shard_api/replica_lag.h"
#include "common/shard_api/wire_conversion.h"

namespace fieldstone::broker {
namespace {

using Mutations = google::protobuf::RepeatedPtrField<shard::v1::Mutation>;

// A write freeze lasts tens of milliseconds, unless the broker that started it has died.
constexpr std::chrono::seconds kWriteFreezeTimeout{3};
constexpr std::chrono::milliseconds kFreezePollInterval{10};

absl::Status MakeFreezeEndedError(const shard::v1::CatalogEntry& frozen) {
  return MakeErrorWithReason(ErrorReason::kWritesFrozen,
                             absl::StrCat("the write freeze of catalog revision ",
                                          frozen.freeze_revision(), " has ended"));
}

// Identifies a batch, so that reuse of its request id for another is detected. Never zero.
uint64_t HashMutations(const Mutations& mutations) {
  uint64_t fingerprint = 0;
  for (const shard::v1::Mutation& mutation : mutations) {
    const std::array<uint64_t, 6> parts = {
        fingerprint,
        mutation.batch_index(),
        StableHash(mutation.id()),
        StableHash(mutation.json()),
        mutation.has_if_version() ? mutation.if_version() + 1 : 0,
        mutation.patch() ? 1U : 0U};
    fingerprint = StableHash({reinterpret_cast<const char*>(parts.data()), sizeof(parts)});
    // Hashed separately, so that the stored idempotency records of batches without these fields
    // stay valid.
    if (!mutation.has_external_version() && mutation.version_type() == v1::VERSION_TYPE_UNSPECIFIED)
      continue;
    fingerprint =
        StableHash(absl::StrCat(fingerprint, " ", mutation.has_external_version(), " ",
                                mutation.external_version(), " ", mutation.version_type()));
  }
  return fingerprint | 1;
}

}  // namespace

absl::Status CheckRequestId(const std::string& request_id) {
  if (request_id.size() <= kMaxRequestIdBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("request_id has ", request_id.size(),
                                                 " bytes, and the limit is ", kMaxRequestIdBytes));
}

absl::Status WaitUntilWritable(Cluster& cluster, const shard::v1::CatalogEntry& frozen) {
  Deadline deadline = Clock::now() + kWriteFreezeTimeout;
  // The switch commits to Kafka several times, and may have to wait out a replica that is down.
  if (cluster.shards.client(0).is_replicated()) deadline += 2 * kMaxReplicaLag;
  while (Clock::now() < deadline) {
    std::this_thread::sleep_for(kFreezePollInterval);
    ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster.catalog.FetchView());
    const ClusterView::Collection* const current = view->FindCollectionById(frozen.id());
    if (current == nullptr || current->entry.freeze_revision() != frozen.freeze_revision())
      return MakeFreezeEndedError(frozen);
  }
  RETURN_IF_ERROR(cluster.catalog.Update([&](shard::v1::Catalog& catalog) {
    shard::v1::CatalogEntry* const entry = FindEntry(catalog, frozen.id());
    if (entry == nullptr || entry->freeze_revision() != frozen.freeze_revision())
      return MakeFreezeEndedError(frozen);
    entry->clear_freeze_revision();
    return absl::OkStatus();
  }));
  return MakeFreezeEndedError(frozen);
}

RoutedWrite::RoutedWrite(Cluster& cluster, shard::v1::WriteRequest base_request, Results& results)
    : cluster_(cluster), base_request_(std::move(base_request)), results_(results) {}

shard::v1::Mutation& RoutedWrite::Add(const std::string& id) {
  shard::v1::Mutation& mutation = *unsent_mutations_.Add();
  mutation.set_id(id);
  mutation.set_batch_index(results_.size());
  results_.Add()->set_id(id);
  return mutation;
}

void RoutedWrite::Reject(const std::string& id, const absl::Status& error) {
  v1::WriteResult& result = *results_.Add();
  result.set_id(id);
  PackError(error, *result.mutable_error());
}

absl::Status RoutedWrite::Send(const ClusterView& view, const ClusterView::Collection& collection) {
  RETURN_IF_ERROR(CheckRequestId(base_request_.request_id()));
  if (collection.entry.freeze_revision() != 0) return WaitUntilWritable(cluster_, collection.entry);
  if (!base_request_.request_id().empty() && base_request_.fingerprint() == 0) {
    base_request_.set_fingerprint(HashMutations(unsent_mutations_));
  }

  std::vector<shard::v1::WriteRequest> parts(collection.shard_count(), base_request_);
  for (shard::v1::Mutation& mutation : unsent_mutations_) {
    parts[GetShardForId(mutation.id(), collection.shard_count())].mutable_mutations()->Add(
        std::move(mutation));
  }
  unsent_mutations_.Clear();
  absl::Status status;
  std::vector<int> shards;
  for (int shard = 0; shard < collection.shard_count(); ++shard) {
    if (parts[shard].mutations().empty() && base_request_.idempotency_records().empty()) continue;
    status.Update(view.shards[shard].state_error);
    *parts[shard].mutable_target() = collection.targets[shard];
    shards.push_back(shard);
  }
  if (status.ok())
    status =
        cluster_.fan_out.Run(shards, [&](int shard) { return SendToShard(shard, parts[shard]); });
  // All mutations of one id are in the same part, so they stay in order.
  for (shard::v1::WriteRequest& part : parts) {
    for (shard::v1::Mutation& mutation : *part.mutable_mutations())
      unsent_mutations_.Add(std::move(mutation));
  }
  return status;
}

absl::Status RoutedWrite::SendToShard(int shard, shard::v1::WriteRequest& request) {
  // No timeout beyond the caller's deadline: a shard throttles writers on purpose, and detects a
  // stalled disk itself.
  ASSIGN_OR_RETURN(shard::v1::WriteResponse response, caller_.Call(shard, request));
  if (response.results_size() != request.mutations_size()) {
    return absl::InternalError(absl::StrCat("the write returned ", response.results_size(),
                                            " results, expected ", request.mutations_size()));
  }
  for (int i = 0; i < response.results_size(); ++i) {
    v1::WriteResult& shard_result = *response.mutable_results(i);
    v1::WriteResult& result = results_[static_cast<int>(request.mutations(i).batch_index())];
    shard_result.mutable_id()->swap(*result.mutable_id());
    result.Swap(&shard_result);
  }
  request.clear_mutations();
  return absl::OkStatus();
}

}  // namespace fieldstone::broker
