#include "tests/crash/remote_store.h"

#include "clients/cpp/grpc_client.h"
#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "tests/shard/fixtures/test_shard.h"

namespace fieldstone::faults {

RemoteStore::RemoteStore(const std::string& address, size_t shard_count)
    : client_(MakeGrpcClient(address)), shard_count_(shard_count) {}

absl::Status RemoteStore::Write(const Batch& batch) {
  if (batch.front().second.empty()) {
    v1::DeleteDocumentsRequest request;
    for (const auto& [id, json] : batch) request.add_ids(id);
    return client_->DeleteDocuments(request).status();
  }
  v1::UpsertDocumentsRequest request;
  for (const auto& [id, json] : batch) {
    v1::Document& document = *request.add_documents();
    document.set_id(id);
    document.set_json(json);
  }
  return client_->UpsertDocuments(request).status();
}

absl::Status RemoteStore::Refresh() { return client_->RefreshCollection({}).status(); }

absl::Status RemoteStore::Compact() { return client_->CompactCollection({}).status(); }

absl::StatusOr<std::string> RemoteStore::Get(const std::string& id) {
  v1::GetDocumentRequest request;
  request.set_id(id);
  request.set_view(v1::DOCUMENT_VIEW_JSON);
  ASSIGN_OR_RETURN(const v1::GetDocumentResponse response, client_->GetDocument(request));
  return response.document().json();
}

absl::StatusOr<std::vector<std::string>> RemoteStore::Search(const v1::SearchRequest& request) {
  v1::SearchResponse response;
  RETURN_IF_ERROR(client_->Search(request, std::chrono::seconds(30), response));
  std::vector<Hit> hits;
  for (const v1::Hit& found : response.hits()) {
    Hit& hit = hits.emplace_back();
    hit.id = found.id();
    hit.rank.score = found.score();
    hit.rank.exact_title = found.exact_title();
  }
  return shard::FormatExactHits(hits);
}

size_t RemoteStore::GetShardForId(const std::string& id) const {
  constexpr size_t kSlots = 1024;
  return StableHash(id) % kSlots % shard_count_;
}

}  // namespace fieldstone::faults
