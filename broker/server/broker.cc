#include "broker/server/broker.h"

#include <algorithm>
#include <utility>

#include "broker/catalog/cluster.h"
#include "broker/catalog/collection_service.h"
#include "broker/catalog/status_report.h"
#include "broker/documents/document_service.h"
#include "broker/documents/upsert_pipeline.h"
#include "broker/reindex/reindex.h"
#include "broker/search/analyze.h"
#include "broker/search/blocking_search_runner.h"
#include "broker/search/relevance.h"
#include "broker/search/search_coordinator.h"

namespace fieldstone::broker {
namespace {

Clock::duration ClampTimeout(std::chrono::milliseconds timeout) {
  return std::clamp<std::chrono::milliseconds>(timeout, {}, kMaxSearchTimeout);
}

}  // namespace

Broker::Broker(std::vector<std::unique_ptr<ShardClient>> shards, ScalingOptions scaling)
    : cluster_(std::make_unique<Cluster>(std::move(shards), std::move(scaling))),
      workers_("search worker", GetSearchWorkerCount()),
      searches_(std::make_unique<BlockingSearchRunner>(*cluster_, workers_)) {}

Broker::~Broker() = default;

absl::Status Broker::Search(const v1::SearchRequest& request, std::chrono::milliseconds timeout,
                            v1::SearchResponse& response) {
  return searches_->Run(request, ClampTimeout(timeout), response);
}

absl::StatusOr<v1::MultiSearchResponse> Broker::MultiSearch(const v1::MultiSearchRequest& request,
                                                            std::chrono::milliseconds timeout) {
  return searches_->Run(request, ClampTimeout(timeout));
}

absl::StatusOr<v1::ExplainResponse> Broker::Explain(const v1::ExplainRequest& request,
                                                    std::chrono::milliseconds timeout) {
  return broker::Explain(*searches_, request, ClampTimeout(timeout));
}

absl::StatusOr<v1::ExtractFeaturesResponse> Broker::ExtractFeatures(
    const v1::ExtractFeaturesRequest& request, std::chrono::milliseconds timeout) {
  return broker::ExtractFeatures(*searches_, request, ClampTimeout(timeout));
}

absl::StatusOr<v1::GatherEvidenceResponse> Broker::GatherEvidence(
    const v1::GatherEvidenceRequest& request, std::chrono::milliseconds timeout) {
  return broker::GatherEvidence(*searches_, request, ClampTimeout(timeout));
}

absl::StatusOr<v1::AnalyzeResponse> Broker::Analyze(const v1::AnalyzeRequest& request) {
  return broker::Analyze(*cluster_, request);
}

absl::StatusOr<v1::DeleteByFilterResponse> Broker::DeleteByFilter(
    const v1::DeleteByFilterRequest& request) {
  return broker::DeleteByFilter(*cluster_, request);
}

absl::StatusOr<v1::UpsertDocumentsResponse> Broker::UpsertDocuments(
    const v1::UpsertDocumentsRequest& request) {
  return broker::UpsertDocuments(*cluster_, v1::UpsertDocumentsRequest(request));
}

std::unique_ptr<UpsertStream> Broker::StreamUpsertDocuments() {
  return std::make_unique<UpsertPipeline>(*cluster_);
}

absl::StatusOr<v1::GetDocumentResponse> Broker::GetDocument(const v1::GetDocumentRequest& request) {
  return broker::GetDocument(*cluster_, request);
}

absl::StatusOr<v1::DeleteDocumentsResponse> Broker::DeleteDocuments(
    const v1::DeleteDocumentsRequest& request) {
  return broker::DeleteDocuments(*cluster_, request);
}

absl::StatusOr<v1::CreateCollectionResponse> Broker::CreateCollection(
    const v1::CreateCollectionRequest& request) {
  return broker::CreateCollection(*cluster_, request);
}

absl::StatusOr<v1::GetCollectionResponse> Broker::GetCollection(
    const v1::GetCollectionRequest& request) {
  return broker::GetCollection(*cluster_, request);
}

absl::StatusOr<v1::ListCollectionsResponse> Broker::ListCollections(
    const v1::ListCollectionsRequest& request) {
  return broker::ListCollections(*cluster_, request);
}

absl::StatusOr<v1::DeleteCollectionResponse> Broker::DeleteCollection(
    const v1::DeleteCollectionRequest& request) {
  return broker::DeleteCollection(*cluster_, request);
}

absl::StatusOr<v1::RefreshCollectionResponse> Broker::RefreshCollection(
    const v1::RefreshCollectionRequest& request) {
  return broker::RefreshCollection(*cluster_, request);
}

absl::StatusOr<v1::CompactCollectionResponse> Broker::CompactCollection(
    const v1::CompactCollectionRequest& request) {
  return broker::CompactCollection(*cluster_, request);
}

absl::StatusOr<v1::UpdateDocumentsResponse> Broker::UpdateDocuments(
    const v1::UpdateDocumentsRequest& request) {
  return broker::UpdateDocuments(*cluster_, request);
}

absl::StatusOr<v1::UpdateCollectionResponse> Broker::UpdateCollection(
    const v1::UpdateCollectionRequest& request) {
  return broker::UpdateCollection(*cluster_, request);
}

absl::StatusOr<v1::UpdateAliasesResponse> Broker::UpdateAliases(
    const v1::UpdateAliasesRequest& request) {
  return broker::UpdateAliases(*cluster_, request);
}

absl::StatusOr<v1::CheckCollectionResponse> Broker::CheckCollection(
    const v1::CheckCollectionRequest& request) {
  return broker::CheckCollection(*cluster_, request);
}

absl::Status Broker::DumpDocuments(const v1::DumpDocumentsRequest& request,
                                   const Visitor<v1::DumpDocumentsResponse>& visit) {
  return broker::DumpDocuments(*cluster_, request, visit);
}

absl::Status Broker::ReindexCollection(const v1::ReindexCollectionRequest& request,
                                       const Visitor<v1::ReindexCollectionResponse>& visit) {
  return broker::ReindexCollection(*cluster_, request, visit);
}

absl::StatusOr<v1::GetStatusResponse> Broker::GetStatus(const v1::GetStatusRequest& request) {
  return broker::GetStatus(*cluster_, request);
}

}  // namespace fieldstone::broker
