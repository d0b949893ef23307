#include "indexer/loader/destination.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/base/status_macros.h"

namespace fieldstone::indexer {
namespace {

std::string FormatAttribute(const v1::Attribute& attribute) {
  return absl::StrCat(attribute.name(), ":",
                      absl::AsciiStrToLower(absl::StripPrefix(
                          v1::AttributeType_Name(attribute.type()), "ATTRIBUTE_TYPE_")));
}

// Describes each part of `requested` that `actual` lacks, for an error message.
std::vector<std::string> FindMissingSchemaParts(const v1::Schema& actual,
                                                const v1::Schema& requested) {
  std::vector<std::string> missing;
  if (!requested.language().empty() && requested.language() != actual.language()) {
    missing.push_back(
        absl::StrCat("the language ", requested.language(), " (it has ", actual.language(), ")"));
  }
  for (const v1::TextField& field : requested.text_fields()) {
    if (std::ranges::count(actual.text_fields(), field.name(), &v1::TextField::name) == 0) {
      missing.push_back("the searched field " + field.name());
    }
  }
  for (const v1::Attribute& attribute : requested.attributes()) {
    if (std::ranges::count(actual.attributes(), FormatAttribute(attribute), FormatAttribute) == 0) {
      missing.push_back("the attribute " + FormatAttribute(attribute));
    }
  }
  return missing;
}

StoredDocument ToStoredDocument(const v1::Document& document) {
  return {document.id(), document.version(),
          JsonObject::Parse(document.json()).value_or(JsonObject())};
}

}  // namespace

absl::StatusOr<Destination> Destination::Open(Client& client, std::string name,
                                              v1::Schema requested, RetryPolicy retry) {
  ASSIGN_OR_RETURN(Schema schema, Schema::FromProto(requested));
  // A language may have several names.
  if (!requested.language().empty()) requested.set_language(schema.ToProto().language());
  Destination destination(client, std::move(name), std::move(requested), std::move(schema),
                          std::move(retry));
  absl::StatusOr<Schema> existing = destination.FetchCompatibleSchema();
  if (absl::IsNotFound(existing.status())) return destination;
  ASSIGN_OR_RETURN(destination.schema_, std::move(existing));
  destination.existed_ = destination.exists_ = true;
  return destination;
}

Destination::Destination(Client& client, std::string name, v1::Schema requested, Schema schema,
                         RetryPolicy retry)
    : client_(&client),
      name_(std::move(name)),
      requested_schema_(std::move(requested)),
      schema_(std::move(schema)),
      retry_(std::move(retry)) {}

absl::StatusOr<Schema> Destination::FetchCompatibleSchema() const {
  v1::GetCollectionRequest request;
  request.set_name(name_);
  ASSIGN_OR_RETURN(const auto response,
                   Retrying(retry_, [&] { return client_->GetCollection(request); }));
  const v1::Schema& actual = response.collection().schema();
  const std::vector<std::string> missing = FindMissingSchemaParts(actual, requested_schema_);
  if (missing.empty()) return Schema::FromProto(actual);
  return absl::FailedPreconditionError(absl::StrCat(
      "the collection \"", name_, "\" exists, and lacks ", absl::StrJoin(missing, ", "),
      ": index into a new one with --collection NAME, or change this one with "
      "`fieldstone reindex`"));
}

absl::Status Destination::EnsureExists() {
  if (exists_) return absl::OkStatus();
  v1::CreateCollectionRequest request;
  request.mutable_collection()->set_name(name_);
  *request.mutable_collection()->mutable_schema() = requested_schema_;
  absl::Status status =
      Retrying(retry_, [&] { return client_->CreateCollection(request); }).status();
  if (absl::IsAlreadyExists(status)) status = FetchCompatibleSchema().status();
  exists_ = status.ok();
  return status;
}

absl::Status Destination::Refresh() const {
  if (!exists_) return absl::OkStatus();
  v1::RefreshCollectionRequest request;
  request.set_name(name_);
  return Retrying(retry_, [&] { return client_->RefreshCollection(request); }).status();
}

absl::StatusOr<std::optional<StoredDocument>> Destination::GetDocument(
    const std::string& id) const {
  v1::GetDocumentRequest request;
  request.set_collection(name_);
  request.set_id(id);
  request.set_view(v1::DOCUMENT_VIEW_JSON);
  const auto response = Retrying(retry_, [&] { return client_->GetDocument(request); });
  if (absl::IsNotFound(response.status())) return std::nullopt;
  RETURN_IF_ERROR(response.status());
  return ToStoredDocument(response->document());
}

absl::Status Destination::ScanDocuments(
    const std::vector<std::string>& keys, absl::FunctionRef<void()> on_start,
    absl::FunctionRef<absl::Status(const StoredDocument&)> visit) const {
  v1::DumpDocumentsRequest request;
  request.set_collection(name_);
  request.set_view(v1::DOCUMENT_VIEW_JSON);
  for (const std::string& key : keys) request.add_keys(key);
  const auto visit_all = [&](const v1::DumpDocumentsResponse& response) -> absl::Status {
    for (const v1::Document& document : response.documents()) {
      RETURN_IF_ERROR(visit(ToStoredDocument(document)));
    }
    return absl::OkStatus();
  };
  Backoff backoff(retry_);
  absl::Status status;
  do {
    on_start();
    status = exists_ ? client_->DumpDocuments(request, visit_all) : absl::OkStatus();
  } while (backoff.ShouldRetry(status));
  return status;
}

absl::StatusOr<std::vector<std::string>> Destination::FindAbsentKeys(
    std::vector<std::string> keys) const {
  if (keys.empty()) return keys;
  const auto visit = [&](const StoredDocument& document) {
    std::erase_if(keys, [&](const auto& key) { return document.content.Find(key) != nullptr; });
    return keys.empty() ? absl::CancelledError() : absl::OkStatus();
  };
  const absl::Status status = ScanDocuments(std::vector(keys), [] {}, visit);
  if (!keys.empty()) RETURN_IF_ERROR(status);
  return keys;
}

}  // namespace fieldstone::indexer
