#pragma once

#include <string>

#include "absl/status/status.h"
#include "broker/catalog/cluster.h"
#include "broker/catalog/shard_caller.h"

namespace fieldstone::broker {

// Returns INVALID_ARGUMENT if `request_id` is longer than kMaxRequestIdBytes.
absl::Status CheckRequestId(const std::string& request_id);

// Waits for the write freeze of `frozen` to end, and cancels the freeze after a timeout. Then
// returns ABORTED, so that CatalogClient::WithCollection() retries with a new view. Cancelling is
// safe: re-indexing switches to the successor only under the freeze in which that caught up.
absl::Status WaitUntilWritable(Cluster& cluster, const shard::v1::CatalogEntry& frozen);

// One batch of mutations, partitioned among the shards that own their ids. Not thread-safe.
// Construct it on the thread that serves the API call, whose deadline applies to its writes.
class RoutedWrite {
 public:
  using Results = google::protobuf::RepeatedPtrField<v1::WriteResult>;

  // Each shard's request is `base_request` plus its mutations. Each mutation gets one element of
  // `results`, in order. `results` must be empty and outlive this.
  RoutedWrite(Cluster& cluster, shard::v1::WriteRequest base_request, Results& results);

  // Adds a mutation for `id`, which must be valid. Fill it in before the next call.
  shard::v1::Mutation& Add(const std::string& id);
  // Adds a result with `error` for a document that is not sent.
  void Reject(const std::string& id, const absl::Status& error);

  // A CatalogClient::CollectionOperation. Sends the mutations that no earlier call wrote, so each
  // is applied once even if the collection is re-indexed between two calls.
  absl::Status Send(const ClusterView& view, const ClusterView::Collection& collection);

 private:
  absl::Status SendToShard(int shard, shard::v1::WriteRequest& request);

  Cluster& cluster_;
  shard::v1::WriteRequest base_request_;
  Results& results_;
  const ShardCaller caller_{cluster_.shards};
  google::protobuf::RepeatedPtrField<shard::v1::Mutation> unsent_mutations_;
};

}  // namespace fieldstone::broker
