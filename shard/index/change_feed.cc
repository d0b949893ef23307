#include "shard/index/change_feed.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/json_object.h"
#include "common/base/status_macros.h"
#include "shard/index/idempotency_record.h"

namespace fieldstone::shard {
namespace {

constexpr size_t kDumpPageBytes = 1 << 20;
constexpr size_t kChangesPageBytes = 4 << 20;
constexpr size_t kBytesPerItem = 64;

absl::Status ReadIdempotencyRecords(const DocumentSnapshot& documents,
                                    v1::ReadChangesResponse& page) {
  v1::ChangeCursor& next = *page.mutable_next();
  next.set_past_idempotency_records(true);
  size_t bytes = 0;
  return documents.ScanIdempotencyRecords(std::string(next.request_id()),
                                          [&](storage::v1::IdempotencyRecord& record) {
                                            // Records take several times their stored size once
                                            // they are unpacked.
                                            if (bytes >= kChangesPageBytes / 8) {
                                              next.set_request_id(record.request_id());
                                              next.set_past_idempotency_records(false);
                                              return DocumentSnapshot::StopScanning();
                                            }
                                            bytes += record.ByteSizeLong();
                                            if (!IsExpired(record))
                                              *page.add_idempotency_records() = std::move(record);
                                            return absl::OkStatus();
                                          });
}

// Returns the bytes that it adds to `page`.
size_t AddExternalVersion(std::string_view id, ExternalVersion version,
                          v1::ReadChangesResponse& page) {
  // One shard's reset of the flag must not erase another shard's later deletion in the successor.
  if (IsHasDeletionsFlag(id) && !version) return 0;
  v1::Mutation& mutation = *page.add_mutations();
  mutation.set_id(std::string(id));
  mutation.set_external_version_only(true);
  if (version) mutation.set_external_version(*version);
  return id.size() + kBytesPerItem;
}

absl::Status ReadExternalVersions(const DocumentSnapshot& documents,
                                  v1::ReadChangesResponse& page) {
  v1::ChangeCursor& next = *page.mutable_next();
  next.set_past_external_versions(true);
  size_t bytes = 0;
  return documents.ScanExternalVersions(next.versioned_id(),
                                        [&](std::string_view id, uint64_t version) {
                                          if (bytes >= kChangesPageBytes) {
                                            next.set_versioned_id(std::string(id));
                                            next.set_past_external_versions(false);
                                            return DocumentSnapshot::StopScanning();
                                          }
                                          bytes += AddExternalVersion(id, version, page);
                                          return absl::OkStatus();
                                        });
}

// A live document was written after any deletion of its id, so all deletions can come first. A
// deletion past the page's last document is repeated in the next page, which is harmless.
absl::Status ReadDocumentChanges(const DocumentSnapshot& documents, v1::ReadChangesResponse& page) {
  const uint64_t first = page.next().sequence();
  uint64_t first_unread = UINT64_MAX;
  uint64_t end_sequence = first;
  size_t bytes = 0;
  RETURN_IF_ERROR(documents.ScanChangeLog(
      first, [&](uint64_t sequence, storage::v1::ChangeLogEntry& entry) -> absl::Status {
        if (bytes >= kChangesPageBytes / 8) {
          first_unread = sequence;
          return DocumentSnapshot::StopScanning();
        }
        bytes += entry.ByteSizeLong();
        end_sequence = sequence + 1;
        for (const std::string& id : entry.deleted_ids()) page.add_mutations()->set_id(id);
        for (const std::string& id : entry.versioned_ids()) {
          // The current value, so that reading an entry twice cannot restore an older one.
          ASSIGN_OR_RETURN(const ExternalVersion version, documents.ReadExternalVersion(id));
          AddExternalVersion(id, version, page);
        }
        if (entry.has_idempotency_record())
          *page.add_idempotency_records() = entry.idempotency_record();
        return absl::OkStatus();
      }));

  bytes = 0;
  RETURN_IF_ERROR(
      documents.Scan(first, [&](uint64_t sequence, std::string_view id, std::string_view json) {
        if (bytes >= kChangesPageBytes || sequence >= first_unread) {
          first_unread = std::min(first_unread, sequence);
          return DocumentSnapshot::StopScanning();
        }
        bytes += json.size() + kBytesPerItem;
        end_sequence = std::max(end_sequence, sequence + 1);
        v1::Mutation& mutation = *page.add_mutations();
        mutation.set_id(std::string(id));
        mutation.set_json(std::string(json));
        return absl::OkStatus();
      }));
  page.set_caught_up(first_unread == UINT64_MAX);
  page.mutable_next()->set_sequence(std::min(first_unread, end_sequence));
  return absl::OkStatus();
}

// Whether any id, other than kHasDeletionsFlagId, has an external version.
absl::StatusOr<bool> HasExternalVersions(const DocumentSnapshot& documents) {
  bool found = false;
  RETURN_IF_ERROR(
      documents.ScanExternalVersions("", [&](std::string_view id, uint64_t /*version*/) {
        found = !IsHasDeletionsFlag(id);
        return found ? DocumentSnapshot::StopScanning() : absl::OkStatus();
      }));
  return found;
}

}  // namespace

absl::Status DumpDocuments(const DocumentSnapshot& documents, const v1::DumpRequest& request,
                           const std::function<absl::Status(v1::DumpResponse&)>& send) {
  v1::DumpResponse page;
  size_t bytes = 0;
  const auto flush = [&] {
    absl::Status status = std::exchange(bytes, 0) > 0 ? send(page) : absl::OkStatus();
    page.Clear();
    return status;
  };
  ASSIGN_OR_RETURN(const bool has_external_versions, HasExternalVersions(documents));
  RETURN_IF_ERROR(documents.Scan(
      0, [&](uint64_t sequence, std::string_view id, std::string_view json) -> absl::Status {
        // A large document is sent alone, to keep each message as small as possible.
        if (bytes + json.size() > kDumpPageBytes) RETURN_IF_ERROR(flush());
        fieldstone::v1::Document& document = *page.add_documents();
        document.mutable_id()->assign(id);
        document.set_version(sequence);
        if (has_external_versions) RETURN_IF_ERROR(documents.FillExternalVersion(document));
        if (request.keys().empty()) {
          document.mutable_json()->assign(json);
        } else {
          ASSIGN_OR_RETURN(*document.mutable_json(), SelectKeys(json, request.keys()));
        }
        bytes += id.size() + document.json().size() + kBytesPerItem;
        return absl::OkStatus();
      }));
  if (!request.include_deletions()) return flush();
  RETURN_IF_ERROR(documents.ScanExternalVersions(
      "", [&](std::string_view id, uint64_t version) -> absl::Status {
        absl::Status found = documents.GetSequence(id).status();
        if (!absl::IsNotFound(found)) return found;
        if (bytes > kDumpPageBytes) RETURN_IF_ERROR(flush());
        bytes += id.size() + kBytesPerItem;
        if (IsHasDeletionsFlag(id)) {
          page.set_has_deletions(true);
        } else {
          fieldstone::v1::Document& marker = *page.add_delete_markers();
          marker.mutable_id()->assign(id);
          marker.set_external_version(version);
        }
        return absl::OkStatus();
      }));
  return flush();
}

absl::StatusOr<v1::ReadChangesResponse> ReadChanges(const DocumentSnapshot& documents,
                                                    const v1::ChangeCursor& from) {
  v1::ReadChangesResponse page;
  *page.mutable_next() = from;
  if (!from.past_idempotency_records()) {
    RETURN_IF_ERROR(ReadIdempotencyRecords(documents, page));
    return page;
  }
  if (!from.past_external_versions()) RETURN_IF_ERROR(ReadExternalVersions(documents, page));
  if (page.next().past_external_versions()) RETURN_IF_ERROR(ReadDocumentChanges(documents, page));
  return page;
}

}  // namespace fieldstone::shard
