#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fieldstone/v1/collection.pb.h"
#include "fieldstone/v1/document.pb.h"
#include "fieldstone/v1/search.pb.h"
#include "fieldstone/v1/status.pb.h"

namespace fieldstone {

// A stream of upsert batches, which the server applies and acknowledges in order. One thread may
// call Send() while another calls Receive().
class UpsertStream {
 public:
  // Abandons batches that have not been answered.
  virtual ~UpsertStream() = default;

  // May block until earlier batches are done. Returns false if the stream has failed; Receive()
  // then gives the cause.
  virtual bool Send(const v1::UpsertDocumentsRequest& batch) = 0;

  // Waits for the answer to the oldest unanswered batch. After an error the stream is finished,
  // and the batches not yet answered may or may not have been applied.
  virtual absl::StatusOr<v1::UpsertDocumentsResponse> Receive() = 0;
};

// The public API, as blocking calls, whether it is across the network or in this process.
// Thread-safe. The protos document each call.
class Client {
 public:
  virtual ~Client() = default;
  // Receives each message of a stream. An error cancels the call, which then returns it.
  template <typename Message>
  using Visitor = std::function<absl::Status(const Message&)>;

  // Overwrites `response`, which a caller may reuse to save allocations.
  virtual absl::Status Search(const v1::SearchRequest& request, std::chrono::milliseconds timeout,
                              v1::SearchResponse& response) = 0;
  virtual absl::StatusOr<v1::MultiSearchResponse> MultiSearch(
      const v1::MultiSearchRequest& request, std::chrono::milliseconds timeout) = 0;
  virtual absl::StatusOr<v1::AnalyzeResponse> Analyze(const v1::AnalyzeRequest& request) = 0;
  virtual absl::StatusOr<v1::ExplainResponse> Explain(const v1::ExplainRequest& request,
                                                      std::chrono::milliseconds timeout) = 0;
  virtual absl::StatusOr<v1::ExtractFeaturesResponse> ExtractFeatures(
      const v1::ExtractFeaturesRequest& request, std::chrono::milliseconds timeout) = 0;
  virtual absl::StatusOr<v1::GatherEvidenceResponse> GatherEvidence(
      const v1::GatherEvidenceRequest& request, std::chrono::milliseconds timeout) = 0;

  virtual absl::StatusOr<v1::UpsertDocumentsResponse> UpsertDocuments(
      const v1::UpsertDocumentsRequest& request) = 0;
  virtual std::unique_ptr<UpsertStream> StreamUpsertDocuments() = 0;
  virtual absl::StatusOr<v1::UpdateDocumentsResponse> UpdateDocuments(
      const v1::UpdateDocumentsRequest& request) = 0;
  virtual absl::Status DumpDocuments(const v1::DumpDocumentsRequest& request,
                                     const Visitor<v1::DumpDocumentsResponse>& visit) = 0;
  virtual absl::StatusOr<v1::GetDocumentResponse> GetDocument(
      const v1::GetDocumentRequest& request) = 0;
  virtual absl::StatusOr<v1::DeleteDocumentsResponse> DeleteDocuments(
      const v1::DeleteDocumentsRequest& request) = 0;
  virtual absl::StatusOr<v1::DeleteByFilterResponse> DeleteByFilter(
      const v1::DeleteByFilterRequest& request) = 0;

  virtual absl::StatusOr<v1::CreateCollectionResponse> CreateCollection(
      const v1::CreateCollectionRequest& request) = 0;
  virtual absl::StatusOr<v1::GetCollectionResponse> GetCollection(
      const v1::GetCollectionRequest& request) = 0;
  virtual absl::StatusOr<v1::ListCollectionsResponse> ListCollections(
      const v1::ListCollectionsRequest& request) = 0;
  virtual absl::StatusOr<v1::DeleteCollectionResponse> DeleteCollection(
      const v1::DeleteCollectionRequest& request) = 0;
  virtual absl::StatusOr<v1::RefreshCollectionResponse> RefreshCollection(
      const v1::RefreshCollectionRequest& request) = 0;
  virtual absl::StatusOr<v1::CompactCollectionResponse> CompactCollection(
      const v1::CompactCollectionRequest& request) = 0;
  virtual absl::StatusOr<v1::UpdateCollectionResponse> UpdateCollection(
      const v1::UpdateCollectionRequest& request) = 0;
  virtual absl::StatusOr<v1::UpdateAliasesResponse> UpdateAliases(
      const v1::UpdateAliasesRequest& request) = 0;
  virtual absl::StatusOr<v1::CheckCollectionResponse> CheckCollection(
      const v1::CheckCollectionRequest& request) = 0;
  virtual absl::Status ReindexCollection(const v1::ReindexCollectionRequest& request,
                                         const Visitor<v1::ReindexCollectionResponse>& visit) = 0;

  virtual absl::StatusOr<v1::GetStatusResponse> GetStatus(const v1::GetStatusRequest& request) = 0;
};

}  // namespace fieldstone
