#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "broker/catalog/scaling_options.h"
#include "common/api/client.h"
#include "common/base/thread_pool.h"
#include "common/shard_api/shard_client.h"

namespace fieldstone::broker {

class BlockingSearchRunner;
struct Cluster;

// The public API over a list of shards, called in process or served by StartBrokerServer(). It
// holds no durable state, so any number of brokers can share shards. Thread-safe.
class Broker final : public Client {
 public:
  // `shards` is in routing order and not empty. None is contacted until a call needs it.
  explicit Broker(std::vector<std::unique_ptr<ShardClient>> shards, ScalingOptions scaling = {});
  // No call or stream may be in progress.
  ~Broker() override;

  // With shards in this process, a cheap search runs wholly on the calling thread.
  absl::Status Search(const v1::SearchRequest& request, std::chrono::milliseconds timeout,
                      v1::SearchResponse& response) override;
  absl::StatusOr<v1::MultiSearchResponse> MultiSearch(const v1::MultiSearchRequest& request,
                                                      std::chrono::milliseconds timeout) override;
  absl::StatusOr<v1::AnalyzeResponse> Analyze(const v1::AnalyzeRequest& request) override;
  absl::StatusOr<v1::ExplainResponse> Explain(const v1::ExplainRequest& request,
                                              std::chrono::milliseconds timeout) override;
  absl::StatusOr<v1::ExtractFeaturesResponse> ExtractFeatures(
      const v1::ExtractFeaturesRequest& request, std::chrono::milliseconds timeout) override;
  absl::StatusOr<v1::GatherEvidenceResponse> GatherEvidence(
      const v1::GatherEvidenceRequest& request, std::chrono::milliseconds timeout) override;

  absl::StatusOr<v1::UpsertDocumentsResponse> UpsertDocuments(
      const v1::UpsertDocumentsRequest& request) override;
  std::unique_ptr<UpsertStream> StreamUpsertDocuments() override;
  absl::StatusOr<v1::GetDocumentResponse> GetDocument(
      const v1::GetDocumentRequest& request) override;
  absl::StatusOr<v1::DeleteDocumentsResponse> DeleteDocuments(
      const v1::DeleteDocumentsRequest& request) override;
  absl::StatusOr<v1::DeleteByFilterResponse> DeleteByFilter(
      const v1::DeleteByFilterRequest& request) override;

  absl::StatusOr<v1::CreateCollectionResponse> CreateCollection(
      const v1::CreateCollectionRequest& request) override;
  absl::StatusOr<v1::GetCollectionResponse> GetCollection(
      const v1::GetCollectionRequest& request) override;
  absl::StatusOr<v1::ListCollectionsResponse> ListCollections(
      const v1::ListCollectionsRequest& request) override;
  absl::StatusOr<v1::DeleteCollectionResponse> DeleteCollection(
      const v1::DeleteCollectionRequest& request) override;
  absl::StatusOr<v1::RefreshCollectionResponse> RefreshCollection(
      const v1::RefreshCollectionRequest& request) override;
  absl::StatusOr<v1::CompactCollectionResponse> CompactCollection(
      const v1::CompactCollectionRequest& request) override;

  absl::StatusOr<v1::UpdateDocumentsResponse> UpdateDocuments(
      const v1::UpdateDocumentsRequest& request) override;
  absl::StatusOr<v1::UpdateCollectionResponse> UpdateCollection(
      const v1::UpdateCollectionRequest& request) override;
  absl::StatusOr<v1::UpdateAliasesResponse> UpdateAliases(
      const v1::UpdateAliasesRequest& request) override;
  absl::StatusOr<v1::CheckCollectionResponse> CheckCollection(
      const v1::CheckCollectionRequest& request) override;
  absl::Status DumpDocuments(const v1::DumpDocumentsRequest& request,
                             const Visitor<v1::DumpDocumentsResponse>& visit) override;
  absl::Status ReindexCollection(const v1::ReindexCollectionRequest& request,
                                 const Visitor<v1::ReindexCollectionResponse>& visit) override;
  absl::StatusOr<v1::GetStatusResponse> GetStatus(const v1::GetStatusRequest& request) override;

  // For StartBrokerServer(), which runs calls on these directly.
  Cluster& cluster() { return *cluster_; }
  ThreadPool& workers() { return workers_; }

 private:
  std::unique_ptr<Cluster> cluster_;
  ThreadPool workers_;
  std::unique_ptr<BlockingSearchRunner> searches_;
};

}  // namespace fieldstone::broker
