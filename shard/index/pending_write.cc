#include "shard/index/pending_write.h"

#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/status_macros.h"
#include "common/schema/document_json.h"
#include "common/schema/origin.h"
#include "common/shard_api/deleted_counts.h"
#include "common/shard_api/wire_conversion.h"
#include "shard/index/idempotency_record.h"

namespace fieldstone::shard {
namespace {

// Small patches of large documents could otherwise make a batch of any size.
constexpr size_t kMaxPatchedBytes = 4 * kMaxRequestBytes;

absl::Status CheckCondition(const v1::Mutation& mutation, uint64_t version) {
  if (mutation.has_if_version() && mutation.if_version() != version) {
    if (version == 0) {
      return MakeErrorWithReason(
          ErrorReason::kVersionConflict,
          absl::StrCat("there is no such document, so none of version ", mutation.if_version()));
    }
    if (mutation.if_version() == 0)
      return MakeErrorWithReason(ErrorReason::kVersionConflict, "the document already exists");
    return MakeErrorWithReason(ErrorReason::kVersionConflict,
                               absl::StrCat("the document has version ", version, ", not ",
                                            mutation.if_version(), ": read it again"));
  }
  if (mutation.patch() && version == 0) {
    return absl::NotFoundError("there is no such document to update");
  }
  return absl::OkStatus();
}

// Whether `mutation` replaces or erases the stored external version.
bool SetsExternalVersion(const v1::Mutation& mutation) {
  return mutation.has_external_version() || mutation.external_version_only() ||
         mutation.version_type() == fieldstone::v1::VERSION_TYPE_FORCE;
}

absl::Status CheckExternalVersion(const v1::Mutation& mutation, ExternalVersion stored) {
  if (!stored || mutation.external_version_only() ||
      mutation.version_type() == fieldstone::v1::VERSION_TYPE_FORCE) {
    return absl::OkStatus();
  }
  const bool allow_equal = mutation.version_type() == fieldstone::v1::VERSION_TYPE_EXTERNAL_GTE;
  const uint64_t requested = mutation.external_version();
  if (requested > *stored || (allow_equal && requested == *stored)) return absl::OkStatus();
  return MakeErrorWithReason(ErrorReason::kStaleExternalVersion,
                             absl::StrCat("stale write: external version ", requested, " is ",
                                          requested == *stored ? "equal to" : "lower than",
                                          " the stored external version ", *stored));
}

// Whether an upsert may have to keep the origin of the document that it replaces. A forced one
// makes an exact copy.
bool MayInheritOrigin(const v1::Mutation& mutation, size_t item, const WriteSink& batch) {
  if (batch.GetVersion(item) == 0 || mutation.version_type() == fieldstone::v1::VERSION_TYPE_FORCE)
    return false;
  return batch.MayHaveOrigin(item) && !EndsWithOrigin(mutation.json());
}

absl::Status RejectMutation(const absl::Status& cause, fieldstone::v1::WriteResult& result) {
  PackError(cause, *result.mutable_error());
  return absl::OkStatus();
}

}  // namespace

PendingWrite::PendingWrite(const v1::WriteRequest& request, const Schema& schema)
    : request_(request), schema_(schema), parser_(schema) {
  for (const v1::Mutation& mutation : request.mutations()) {
    fieldstone::v1::WriteResult& result = *response_.add_results();
    if (mutation.external_version_only()) continue;  // Its id may be kHasDeletionsFlagId.
    absl::Status valid = ValidateId(mutation.id());
    if (valid.ok() && mutation.has_json()) valid = Validate(mutation, mutation.json());
    if (!valid.ok()) PackError(valid, *result.mutable_error());
  }
}

absl::Status PendingWrite::Validate(const v1::Mutation& mutation, const std::string& json) {
  ASSIGN_OR_RETURN(const ParsedDocument* document, parser_.Parse(json));
  if (document->id.empty() || document->id == mutation.id()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the document is written as '", mutation.id(),
                                                 "', but its content has the id '",
                                                 std::string(document->id), "'"));
}

absl::StatusOr<storage::v1::IdempotencyRecord> PendingWrite::FindIdempotencyRecord(
    const WriteSink& batch) const {
  if (request_.request_id().empty()) return storage::v1::IdempotencyRecord();
  ASSIGN_OR_RETURN(storage::v1::IdempotencyRecord record,
                   batch.GetIdempotencyRecord(request_.request_id()));
  if (IsExpired(record)) {
    record.Clear();
    record.set_request_id(request_.request_id());
    record.set_fingerprint(request_.fingerprint());
    record.set_expires_at(GetIdempotencyRecordExpiry());
  }
  if (record.fingerprint() == request_.fingerprint()) return record;
  return absl::InvalidArgumentError(
      absl::StrCat("the request_id '", request_.request_id(),
                   "' belongs to a different batch: give each batch an id of its own"));
}

// Merges the records by request id, since several shards of the source collection may each have
// applied a part of one request.
absl::Status PendingWrite::ImportIdempotencyRecords(WriteSink& batch) const {
  std::map<std::string, storage::v1::IdempotencyRecord> merged;
  for (const storage::v1::IdempotencyRecord& imported : request_.idempotency_records()) {
    const auto [entry, is_new] = merged.try_emplace(imported.request_id());
    storage::v1::IdempotencyRecord& record = entry->second;
    if (is_new) {
      ASSIGN_OR_RETURN(record, batch.GetIdempotencyRecord(imported.request_id()));
    }
    if (IsExpired(record)) record = imported;
    if (record.fingerprint() != imported.fingerprint()) continue;
    MergeDeletedCounts(imported.deleted_counts(), *record.mutable_deleted_counts());
    ResultsByIndex known;
    ResultsByIndex results;
    ReadResults(record, known);
    ReadResults(imported, results);
    IdempotencyRecordWriter writer(record);
    for (const auto& [batch_index, result] : results) {
      if (!known.contains(batch_index)) writer.Add(batch_index, result);
    }
  }
  for (auto& [id, record] : merged) batch.PutIdempotencyRecord(std::move(record));
  return absl::OkStatus();
}

absl::Status PendingWrite::AddTo(WriteSink& batch) {
  RETURN_IF_ERROR(ImportIdempotencyRecords(batch));
  ASSIGN_OR_RETURN(storage::v1::IdempotencyRecord record, FindIdempotencyRecord(batch));
  ResultsByIndex recorded_results;
  ReadResults(record, recorded_results);

  std::vector<int> pending_indexes;
  std::vector<std::string_view> ids;
  for (int i = 0; i < request_.mutations_size(); ++i) {
    const v1::Mutation& mutation = request_.mutations(i);
    if (const auto first = recorded_results.find(mutation.batch_index());
        first != recorded_results.end()) {
      *response_.mutable_results(i) = first->second;
    } else if (!response_.results(i).has_error()) {
      pending_indexes.push_back(i);
      ids.emplace_back(mutation.id());
    }
  }
  RETURN_IF_ERROR(batch.LookUpIds(ids));

  const bool store_record = !request_.request_id().empty() && !pending_indexes.empty();
  IdempotencyRecordWriter writer(record);
  for (size_t item = 0; item < pending_indexes.size(); ++item) {
    const v1::Mutation& mutation = request_.mutations(pending_indexes[item]);
    fieldstone::v1::WriteResult& result = *response_.mutable_results(pending_indexes[item]);
    RETURN_IF_ERROR(ResolveMutation(mutation, item, batch, result));
    if (store_record && !request_.count_deletions()) writer.Add(mutation.batch_index(), result);
  }
  if (deleted_count_ > 0) {
    ASSIGN_OR_RETURN(const bool has_deletions, batch.GetHasDeletions());
    if (!has_deletions) batch.SetHasDeletions();
  }
  if (request_.count_deletions())
    (*record.mutable_deleted_counts())[GetDeletedCountKey(request_.target())] += deleted_count_;
  if (store_record) batch.PutIdempotencyRecord(std::move(record));
  return absl::OkStatus();
}

absl::Status PendingWrite::ResolveMutation(const v1::Mutation& mutation, size_t item,
                                           WriteSink& batch, fieldstone::v1::WriteResult& result) {
  const uint64_t version = batch.GetVersion(item);
  result.set_existed(version != 0);
  if (const absl::Status condition_status = CheckCondition(mutation, version);
      !condition_status.ok()) {
    result.set_version(version);
    return RejectMutation(condition_status, result);
  }
  if (!SetsExternalVersion(mutation)) return ApplyToDocument(mutation, item, batch, result);

  ASSIGN_OR_RETURN(const ExternalVersion stored, batch.GetExternalVersion(mutation.id()));
  if (const absl::Status version_status = CheckExternalVersion(mutation, stored);
      !version_status.ok()) {
    return RejectMutation(version_status, result);
  }
  if (!mutation.external_version_only())
    RETURN_IF_ERROR(ApplyToDocument(mutation, item, batch, result));
  ExternalVersion requested;
  if (mutation.has_external_version()) requested = mutation.external_version();
  if (!result.has_error() && requested != stored)
    batch.SetExternalVersion(mutation.id(), requested);
  return absl::OkStatus();
}

absl::Status PendingWrite::ApplyToDocument(const v1::Mutation& mutation, size_t item,
                                           WriteSink& batch, fieldstone::v1::WriteResult& result) {
  if (!mutation.has_json()) {
    batch.Delete(item);
    if (result.existed() && mutation.version_type() != fieldstone::v1::VERSION_TYPE_FORCE)
      ++deleted_count_;
  } else if (!mutation.patch() && !MayInheritOrigin(mutation, item, batch)) {
    if (const absl::Status size_status = batch.CheckSize(mutation.json()); !size_status.ok())
      return RejectMutation(size_status, result);
    batch.Put(item, mutation.json());
  } else {
    if (patched_bytes_ > kMaxPatchedBytes) {
      return RejectMutation(
          absl::ResourceExhaustedError(absl::StrCat(
              "the batch's updated documents come to more than ", kMaxPatchedBytes >> 20,
              " MiB: send this update again in a smaller batch")),
          result);
    }
    ASSIGN_OR_RETURN(const std::string stored, batch.GetJson(item));
    std::string json = mutation.json();
    if (mutation.patch()) {
      ASSIGN_OR_RETURN(json, MergePatch(stored, mutation.json(), schema_));
    }
    if (const absl::Status origin_status = InheritOrigin(stored, json); !origin_status.ok())
      return RejectMutation(origin_status, result);
    patched_bytes_ += json.size();
    if (const absl::Status valid = Validate(mutation, json); !valid.ok())
      return RejectMutation(valid, result);
    if (const absl::Status size_status = batch.CheckSize(json); !size_status.ok())
      return RejectMutation(size_status, result);
    batch.Put(item, patched_.emplace_back(std::move(json)));
  }
  result.set_version(batch.GetVersion(item));
  return absl::OkStatus();
}

}  // namespace fieldstone::shard
