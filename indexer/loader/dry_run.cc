#include "indexer/loader/dry_run.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "common/shard_api/wire_conversion.h"

namespace fieldstone::indexer {

absl::StatusOr<v1::WriteResult> DryRun::PredictResult(const Record& record) {
  ASSIGN_OR_RETURN(const bool exists, CheckExists(record));
  v1::WriteResult result;
  result.set_existed(exists);
  if (record.action == Action::kUpdate && !exists) {
    PackError(absl::NotFoundError("the document to update does not exist"),
              *result.mutable_error());
  } else if (record.if_version == 0U && exists) {
    PackError(MakeErrorWithReason(ErrorReason::kVersionConflict, "the document to create exists"),
              *result.mutable_error());
  }
  if (result.has_error()) return result;
  ASSIGN_OR_RETURN(const bool is_stale, IsStale(record));
  if (is_stale) {
    PackError(
        MakeErrorWithReason(ErrorReason::kStaleExternalVersion,
                            absl::StrCat("stale write: external version ", *record.external_version,
                                         " is not higher than the stored one")),
        *result.mutable_error());
  } else {
    exists_[StableHash(record.id)] = record.action != Action::kDelete;
  }
  return result;
}

absl::StatusOr<bool> DryRun::IsStale(const Record& record) {
  if (!record.external_version) return false;
  if (!external_versions_) RETURN_IF_ERROR(LoadExternalVersions());
  const uint64_t requested = *record.external_version;
  const auto [stored, is_new] = external_versions_->try_emplace(StableHash(record.id), requested);
  if (!is_new && (requested < stored->second ||
                  (requested == stored->second && !record.allow_equal_version))) {
    return true;
  }
  stored->second = requested;
  return false;
}

absl::Status DryRun::LoadExternalVersions() {
  auto& versions = external_versions_.emplace();
  if (!destination_.existed()) return absl::OkStatus();
  v1::DumpDocumentsRequest request;
  request.set_collection(destination_.name());
  request.set_view(v1::DOCUMENT_VIEW_JSON);
  request.add_keys("id");
  request.set_include_deletions(true);
  const auto add_page = [&](const v1::DumpDocumentsResponse& page) {
    for (const auto* entries : {&page.documents(), &page.delete_markers()}) {
      for (const v1::Document& entry : *entries) {
        if (entry.has_external_version()) {
          versions[StableHash(entry.id())] = entry.external_version();
        }
      }
    }
    return absl::OkStatus();
  };
  return Retrying(destination_.retry(),
                  [&] { return destination_.client().DumpDocuments(request, add_page); });
}

absl::StatusOr<bool> DryRun::CheckExists(const Record& record) const {
  if (const auto known = exists_.find(StableHash(record.id)); known != exists_.end()) {
    return known->second;
  }
  // The loader has just read that version.
  if (record.if_version.value_or(0) != 0) return true;
  if (!destination_.existed() || (record.action == Action::kUpsert && !record.if_version)) {
    return false;
  }
  ASSIGN_OR_RETURN(const std::optional<StoredDocument> stored, destination_.GetDocument(record.id));
  return stored.has_value();
}

}  // namespace fieldstone::indexer
