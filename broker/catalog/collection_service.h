#pragma once

#include "absl/status/statusor.h"
#include "broker/catalog/cluster.h"
#include "broker/catalog/collection_visibility.h"
#include "fieldstone/v1/collection.pb.h"

// Implements CollectionService as blocking calls. collection.proto documents each.
namespace fieldstone::broker {

absl::StatusOr<v1::CreateCollectionResponse> CreateCollection(
    Cluster& cluster, const v1::CreateCollectionRequest& request);

absl::StatusOr<v1::GetCollectionResponse> GetCollection(Cluster& cluster,
                                                        const v1::GetCollectionRequest& request);

absl::StatusOr<v1::ListCollectionsResponse> ListCollections(
    Cluster& cluster, const v1::ListCollectionsRequest& request,
    const VisibilityFilter& visibility = nullptr);

absl::StatusOr<v1::DeleteCollectionResponse> DeleteCollection(
    Cluster& cluster, const v1::DeleteCollectionRequest& request);

absl::StatusOr<v1::RefreshCollectionResponse> RefreshCollection(
    Cluster& cluster, const v1::RefreshCollectionRequest& request);

absl::StatusOr<v1::CompactCollectionResponse> CompactCollection(
    Cluster& cluster, const v1::CompactCollectionRequest& request);

absl::StatusOr<v1::UpdateCollectionResponse> UpdateCollection(
    Cluster& cluster, const v1::UpdateCollectionRequest& request);
absl::StatusOr<v1::UpdateAliasesResponse> UpdateAliases(Cluster& cluster,
                                                        const v1::UpdateAliasesRequest& request);
absl::StatusOr<v1::CheckCollectionResponse> CheckCollection(
    Cluster& cluster, const v1::CheckCollectionRequest& request);

}  // namespace fieldstone::broker
