#include "broker/documents/document_service.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "broker/catalog/collection_service.h"
#include "broker/catalog/shard_caller.h"
#include "broker/documents/document_conversion.h"
#include "broker/documents/routed_write.h"
#include "common/base/error_reason.h"
#include "common/base/excerpt.h"
#include "common/base/hash.h"
#include "common/base/limits.h"
#include "common/base/mutex.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "common/query/search_options.h"
#include "common/schema/document.h"
#include "common/schema/origin.h"
#include "common/shard_api/deleted_counts.h"

namespace fieldstone::broker {
namespace {

template <typename Request>
shard::v1::WriteRequest MakeBaseWriteRequest(const Request& request) {
  shard::v1::WriteRequest base_request;
  base_request.set_wait_until_searchable(request.wait_until_searchable());
  base_request.set_request_id(request.request_id());
  return base_request;
}

// Detects a filter that a program built from an empty list of conditions or values.
bool HasEmptyList(const shard::v1::Condition& condition) {
  const auto& parts = condition.parts();
  if (condition.kind() == shard::v1::Condition::KIND_IN_RANGES) return condition.ranges().empty();
  return parts.empty() || std::any_of(parts.begin(), parts.end(), HasEmptyList);
}

// A server rejects a larger request itself; this check is for in-process callers.
absl::Status CheckRequestSize(const google::protobuf::Message& request) {
  if (request.ByteSizeLong() <= kMaxRequestBytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the request is over ", kMaxRequestBytes >> 20, " MiB: send smaller batches"));
}

// A condition under a mistyped id would make the intended deletion unconditional.
absl::Status CheckConditions(const v1::DeleteDocumentsRequest& request, const char* field_name,
                             const google::protobuf::Map<std::string, uint64_t>& versions) {
  if (versions.empty()) return absl::OkStatus();
  const absl::flat_hash_set<absl::string_view> ids(request.ids().begin(), request.ids().end());
  for (const auto& [id, version] : versions) {
    if (ids.contains(id)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(field_name, " has the id ", QuoteExcerpt(id),
                     ", which is not among ids: nothing was deleted"));
  }
  return absl::OkStatus();
}

absl::Status CheckVersionType(v1::VersionType type, bool has_external_version) {
  if (type == v1::VERSION_TYPE_UNSPECIFIED || type == v1::VERSION_TYPE_FORCE)
    return absl::OkStatus();
  if (!v1::VersionType_IsValid(type)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "version_type is ", type,
        ": use VERSION_TYPE_EXTERNAL, VERSION_TYPE_EXTERNAL_GTE or VERSION_TYPE_FORCE"));
  }
  if (has_external_version) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("version_type is ", v1::VersionType_Name(type),
                   ", but there is no external version to compare: set one for this id"));
}

absl::Status ResetHasDeletions(Cluster& cluster, const std::string& collection_name) {
  const ShardCaller caller(cluster.shards);
  const auto reset_shard = [&](int shard, const shard::v1::Target& target) {
    shard::v1::WriteRequest write;
    *write.mutable_target() = target;
    write.set_request_id(GenerateRandomName());
    // A shard stores the flag as the external version of the empty id, kHasDeletionsFlagId.
    write.add_mutations()->set_external_version_only(true);
    return caller.Call(shard, write).status();
  };
  return cluster.catalog.WithCollection(
      collection_name, [&](const ClusterView& view, const ClusterView::Collection& collection) {
        if (collection.entry.freeze_revision() != 0)
          return WaitUntilWritable(cluster, collection.entry);
        return cluster.fan_out.RunOnCollection(view, collection, reset_shard);
      });
}

// Converts `document` to JSON and ensures that it has a valid id. The shard validates the JSON, so
// it is parsed here only to find a missing id.
absl::Status PrepareDocument(v1::Document& document, const Schema& schema,
                             std::optional<DocumentParser>& parser) {
  RETURN_IF_ERROR(CheckVersionType(document.version_type(), document.has_external_version()));
  RETURN_IF_ERROR(FieldsToJson(schema, document));
  if (document.id().empty()) {
    if (!parser) parser.emplace(schema);
    ASSIGN_OR_RETURN(const ParsedDocument* parsed, parser->Parse(document.json()));
    if (parsed->id.empty()) {
      return absl::InvalidArgumentError("the document has no id: give it an \"id\" key");
    }
    document.set_id(std::string(parsed->id));
  }
  return ValidateId(document.id());
}

std::string GetRejectedDocumentId(const v1::Document& document) {
  if (!document.id().empty()) return document.id();
  if (document.has_json()) return FindId(document.json());
  const auto id = document.fields().fields().find("id");
  return id == document.fields().fields().end() ? "" : id->second.string_value();
}

absl::Status CreateCollectionWithDefaultSchema(Cluster& cluster, const std::string& name) {
  v1::CreateCollectionRequest create;
  create.mutable_collection()->set_name(ResolveCollectionName(name));
  return CreateCollection(cluster, create).status();
}

// Upserts the documents of `request` or, if `patch` is set, applies them as merge patches.
template <typename Response, typename Request>
absl::StatusOr<Response> WriteDocuments(Cluster& cluster, Request& request, bool patch,
                                        const std::function<absl::Status()>& create) {
  RETURN_IF_ERROR(CheckRequestSize(request));
  Response response;
  RoutedWrite write(cluster, MakeBaseWriteRequest(request), *response.mutable_results());
  const auto route = [&](const Schema& schema) {
    std::optional<DocumentParser> parser;
    for (v1::Document& document : *request.mutable_documents()) {
      if (const absl::Status status = PrepareDocument(document, schema, parser); !status.ok()) {
        write.Reject(GetRejectedDocumentId(document), status);
        continue;
      }
      shard::v1::Mutation& mutation = write.Add(document.id());
      mutation.set_json(std::move(*document.mutable_json()));
      mutation.set_patch(patch);
      if (document.has_if_version()) mutation.set_if_version(document.if_version());
      if (document.has_external_version())
        mutation.set_external_version(document.external_version());
      mutation.set_version_type(document.version_type());
    }
  };
  bool routed = false;
  RETURN_IF_ERROR(cluster.catalog.WithCollection(
      request.collection(),
      [&](const ClusterView& view, const ClusterView::Collection& collection) {
        if (!std::exchange(routed, true)) route(collection.settings.schema);
        return write.Send(view, collection);
      },
      create));
  return response;
}

}  // namespace

absl::StatusOr<v1::UpsertDocumentsResponse> UpsertDocuments(Cluster& cluster,
                                                            v1::UpsertDocumentsRequest&& request) {
  return WriteDocuments<v1::UpsertDocumentsResponse>(cluster, request, /*patch=*/false, [&] {
    return CreateCollectionWithDefaultSchema(cluster, request.collection());
  });
}

absl::StatusOr<v1::UpdateDocumentsResponse> UpdateDocuments(Cluster& cluster,
                                                            v1::UpdateDocumentsRequest request) {
  return WriteDocuments<v1::UpdateDocumentsResponse>(cluster, request, /*patch=*/true, nullptr);
}

absl::StatusOr<v1::DeleteDocumentsResponse> DeleteDocuments(
    Cluster& cluster, const v1::DeleteDocumentsRequest& request) {
  RETURN_IF_ERROR(CheckRequestSize(request));
  RETURN_IF_ERROR(CheckConditions(request, "if_versions", request.if_versions()));
  RETURN_IF_ERROR(CheckConditions(request, "external_versions", request.external_versions()));
  if (request.reset_has_deletions())
    RETURN_IF_ERROR(ResetHasDeletions(cluster, request.collection()));
  v1::DeleteDocumentsResponse response;
  RoutedWrite write(cluster, MakeBaseWriteRequest(request), *response.mutable_results());
  for (const std::string& id : request.ids()) {
    const auto external_version = request.external_versions().find(id);
    const bool has_external_version = external_version != request.external_versions().end();
    absl::Status status = ValidateId(id);
    status.Update(CheckVersionType(request.version_type(), has_external_version));
    if (!status.ok()) {
      write.Reject(id, status);
      continue;
    }
    shard::v1::Mutation& mutation = write.Add(id);
    if (has_external_version) mutation.set_external_version(external_version->second);
    mutation.set_version_type(request.version_type());
    if (const auto version = request.if_versions().find(id);
        version != request.if_versions().end()) {
      mutation.set_if_version(version->second);
    }
  }
  // A delete marker must be stored even if it arrives before the collection's first document.
  std::function<absl::Status()> create;
  if (!request.external_versions().empty())
    create = [&] { return CreateCollectionWithDefaultSchema(cluster, request.collection()); };
  RETURN_IF_ERROR(cluster.catalog.WithCollection(
      request.collection(), std::bind_front(&RoutedWrite::Send, &write), create));
  return response;
}

absl::StatusOr<v1::DeleteByFilterResponse> DeleteByFilter(
    Cluster& cluster, const v1::DeleteByFilterRequest& request) {
  // The filter is resolved against the cached schema, so the view must be current.
  RETURN_IF_ERROR(cluster.catalog.FetchView().status());
  RETURN_IF_ERROR(CheckRequestId(request.request_id()));
  shard::v1::DeleteWhereRequest base_request;
  base_request.set_request_id(request.request_id().empty() ? GenerateRandomName()
                                                           : request.request_id());
  base_request.set_fingerprint(StableHash(request.filter().SerializeAsString()));
  const ShardCaller caller(cluster.shards);
  Mutex counts_mutex;
  DeletedCounts counts;
  RETURN_IF_ERROR(cluster.catalog.WithCollection(
      request.collection(),
      [&](const ClusterView& view, const ClusterView::Collection& collection) -> absl::Status {
        if (collection.entry.freeze_revision() != 0)
          return WaitUntilWritable(cluster, collection.entry);
        ASSIGN_OR_RETURN(const shard::v1::Condition condition,
                         ResolveFilter(request.filter(), collection.settings.schema));
        if (HasEmptyList(condition))
          return absl::InvalidArgumentError(
              "the filter has an empty list, which could delete everything: nothing was deleted");
        return cluster.fan_out.RunOnCollection(
            view, collection, [&](int shard, const shard::v1::Target& target) -> absl::Status {
              shard::v1::DeleteWhereRequest shard_request = base_request;
              *shard_request.mutable_target() = target;
              *shard_request.mutable_condition() = condition;
              ASSIGN_OR_RETURN(const shard::v1::DeleteWhereResponse response,
                               caller.Call(shard, shard_request));
              const MutexLock lock(counts_mutex);
              MergeDeletedCounts(response.deleted_counts(), counts);
              return absl::OkStatus();
            });
      }));
  uint64_t deleted = 0;
  for (const auto& [key, count] : counts) deleted += count;
  v1::DeleteByFilterResponse response;
  response.set_deleted(static_cast<double>(deleted));
  return response;
}

absl::Status DumpDocuments(
    Cluster& cluster, const v1::DumpDocumentsRequest& request,
    const std::function<absl::Status(const v1::DumpDocumentsResponse&)>& visit) {
  RETURN_IF_ERROR(CheckDocumentView(request.view()));
  ASSIGN_OR_RETURN(const ClusterViewPtr first_view, cluster.catalog.FetchView());
  const ClusterView::Collection* const dumped = first_view->FindCollection(request.collection());
  if (dumped == nullptr) return first_view->MakeNotFoundError(request.collection());
  shard::v1::DumpRequest dump;
  *dump.mutable_keys() = request.keys();
  dump.set_include_deletions(request.include_deletions());
  absl::Status visit_status;
  const auto forward_page = [&](shard::v1::DumpResponse& page) {
    v1::DumpDocumentsResponse response;
    response.mutable_documents()->Swap(page.mutable_documents());
    response.mutable_delete_markers()->Swap(page.mutable_delete_markers());
    response.set_has_deletions(page.has_deletions());
    for (v1::Document& document : *response.mutable_documents()) {
      RETURN_IF_ERROR(RedactOrigin(*document.mutable_json()));
      if (request.view() != v1::DOCUMENT_VIEW_JSON)
        RETURN_IF_ERROR(JsonToFields(dumped->settings.schema, document));
    }
    visit_status = visit(response);
    return visit_status.ok() ? visit_status : absl::CancelledError();
  };
  for (int shard = 0; shard < dumped->shard_count(); ++shard) {
    const absl::Status status = cluster.catalog.WithCollection(
        dumped->entry.id(),
        [&](const ClusterView& view, const ClusterView::Collection& collection) {
          RETURN_IF_ERROR(view.shards[shard].state_error);
          *dump.mutable_target() = collection.targets[shard];
          return cluster.shards.AnnotateWithShard(
              shard, cluster.shards.client(shard).Dump(dump, forward_page));
        });
    RETURN_IF_ERROR(visit_status);
    if (absl::IsNotFound(status)) {
      return MakeErrorWithReason(ErrorReason::kCollectionDeleted,
                                 absl::StrCat(status.message(), ": dump it again"));
    }
    RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::GetDocumentResponse> GetDocument(Cluster& cluster,
                                                    const v1::GetDocumentRequest& request) {
  RETURN_IF_ERROR(ValidateId(request.id()));
  RETURN_IF_ERROR(CheckDocumentView(request.view()));

  v1::GetDocumentResponse response;
  RETURN_IF_ERROR(cluster.catalog.WithCollection(
      request.collection(),
      [&](const ClusterView& view, const ClusterView::Collection& collection) {
        const int shard = GetShardForId(request.id(), collection.shard_count());
        RETURN_IF_ERROR(view.shards[shard].state_error);
        shard::v1::GetRequest get;
        *get.mutable_target() = collection.targets[shard];
        get.set_id(request.id());
        absl::StatusOr<shard::v1::GetResponse> found =
            ShardCaller(cluster.shards).Call(shard, get, Clock::now() + kDefaultTimeout);
        if (absl::IsNotFound(found.status())) {
          return absl::NotFoundError(
              absl::StrCat("there is no document '", request.id(), "' in the collection '",
                           ResolveCollectionName(request.collection()), "'"));
        }
        if (!found.ok()) return cluster.shards.AnnotateWithShard(shard, found.status());
        response.mutable_document()->Swap(found->mutable_document());
        RETURN_IF_ERROR(RedactOrigin(*response.mutable_document()->mutable_json()));
        if (request.view() == v1::DOCUMENT_VIEW_JSON) return absl::OkStatus();
        return JsonToFields(collection.settings.schema, *response.mutable_document());
      }));
  return response;
}

}  // namespace fieldstone::broker
