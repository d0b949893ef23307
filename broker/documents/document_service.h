#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "broker/catalog/cluster.h"
#include "fieldstone/v1/document.pb.h"

// Implements DocumentService as blocking calls. document.proto documents each.
namespace fieldstone::broker {

// Moves the documents' content out of `request` to avoid a copy.
absl::StatusOr<v1::UpsertDocumentsResponse> UpsertDocuments(Cluster& cluster,
                                                            v1::UpsertDocumentsRequest&& request);

absl::StatusOr<v1::UpdateDocumentsResponse> UpdateDocuments(Cluster& cluster,
                                                            v1::UpdateDocumentsRequest request);
absl::StatusOr<v1::DeleteByFilterResponse> DeleteByFilter(Cluster& cluster,
                                                          const v1::DeleteByFilterRequest& request);
absl::Status DumpDocuments(
    Cluster& cluster, const v1::DumpDocumentsRequest& request,
    const std::function<absl::Status(const v1::DumpDocumentsResponse&)>& visit);
absl::StatusOr<v1::DeleteDocumentsResponse> DeleteDocuments(
    Cluster& cluster, const v1::DeleteDocumentsRequest& request);

absl::StatusOr<v1::GetDocumentResponse> GetDocument(Cluster& cluster,
                                                    const v1::GetDocumentRequest& request);

}  // namespace fieldstone::broker
