#include "tools/copy/document_copier.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <atomic>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/excerpt.h"
#include "common/base/hash.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "common/schema/origin.h"
#include "common/shard_api/wire_conversion.h"
#include "indexer/loader/upsert_pipeline.h"

namespace fieldstone::copy {
namespace {

// Returns the fingerprint of `document` with the content `json`, which is empty for a delete
// marker.
uint64_t ComputeFingerprint(const v1::Document& document, const std::string& json) {
  uint64_t seed = StableHash(document.id());
  if (document.has_external_version()) {
    const uint64_t version = document.external_version();
    seed = XXH3_64bits_withSeed(&version, sizeof(version), seed);
  }
  return XXH3_64bits_withSeed(json.data(), json.size(), seed);
}

// Covers the redacted origin, since a server of an earlier release returns absolute paths in it.
uint64_t ComputeRedactedFingerprint(const v1::Document& document) {
  if (!MayHaveOrigin(document.json())) return ComputeFingerprint(document, document.json());
  std::string json = document.json();
  return ComputeFingerprint(document, RedactOrigin(json).ok() ? json : document.json());
}

// Visits the documents of `page`, and then its delete markers.
void ForEachEntry(const v1::DumpDocumentsResponse& page,
                  absl::FunctionRef<void(const v1::Document&)> visit) {
  for (const v1::Document& document : page.documents()) visit(document);
  for (const v1::Document& marker : page.delete_markers()) visit(marker);
}

}  // namespace

void Digest::Add(const v1::Document& document) {
  if (document.has_json()) ++document_count;
  sum += ComputeRedactedFingerprint(document);
}

// Maps document ids to fingerprints. A key is a 128-bit hash of the id, so collisions are
// negligible.
class DocumentCopier::FingerprintMap {
 public:
  int64_t size() const { return std::ssize(fingerprints_); }
  bool has_deletions() const { return has_deletions_; }

  void Add(const Page& page) {
    has_deletions_ |= page.has_deletions();
    ForEachEntry(page, [this](const v1::Document& entry) {
      fingerprints_[HashId(entry)] = ComputeRedactedFingerprint(entry);
    });
  }

  // Removes and returns the fingerprint under the document's id.
  std::optional<uint64_t> Extract(const v1::Document& document) {
    const auto node = fingerprints_.extract(HashId(document));
    return node ? std::optional(node.mapped()) : std::nullopt;
  }

 private:
  using Key = std::pair<uint64_t, uint64_t>;

  static Key HashId(const v1::Document& document) {
    const XXH128_hash_t hash = XXH3_128bits(document.id().data(), document.id().size());
    return {hash.high64, hash.low64};
  }

  absl::flat_hash_map<Key, uint64_t> fingerprints_;
  bool has_deletions_ = false;
};

DocumentCopier::DocumentCopier(Client& source, Client& destination, std::string collection,
                               CopyMode mode, RetryPolicy retry,
                               std::function<void(int64_t)> on_progress)
    : source_(source),
      destination_(destination),
      collection_(std::move(collection)),
      mode_(mode),
      retry_(std::move(retry)),
      on_progress_(std::move(on_progress)) {}

absl::Status DocumentCopier::ScanDocuments(
    Client& client, const std::function<absl::Status(const Page&)>& visit) const {
  v1::DumpDocumentsRequest request;
  request.set_collection(collection_);
  request.set_view(v1::DOCUMENT_VIEW_JSON);
  request.set_include_deletions(true);
  int64_t read_count = 0;
  on_progress_(read_count);
  return client.DumpDocuments(request, [&](const Page& page) {
    on_progress_(read_count += page.documents_size());
    return visit(page);
  });
}

absl::StatusOr<Digest> DocumentCopier::ComputeDigest(Client& client) const {
  Digest digest;
  RETURN_IF_ERROR(ScanDocuments(client, [&](const Page& page) {
    ForEachEntry(page, [&](const v1::Document& entry) { digest.Add(entry); });
    return absl::OkStatus();
  }));
  return digest;
}

absl::StatusOr<DocumentCopier::FingerprintMap> DocumentCopier::ReadDestinationFingerprints() const {
  FingerprintMap fingerprints;
  RETURN_IF_ERROR(ScanDocuments(destination_, [&](const Page& page) {
    fingerprints.Add(page);
    return absl::OkStatus();
  }));
  return fingerprints;
}

DocumentCopier::DestinationState DocumentCopier::ExtractState(const v1::Document& document,
                                                              FingerprintMap& existing) const {
  const std::optional<uint64_t> present = existing.Extract(document);
  if (present == ComputeRedactedFingerprint(document)) return DestinationState::kEqual;
  // A deletion without an external version leaves a delete marker with the document's version.
  if (present && present != ComputeFingerprint(document, "")) return DestinationState::kDifferent;
  const bool maybe_deleted = present || (existing.has_deletions() && document.has_json());
  return maybe_deleted && mode_ == CopyMode::kResume ? DestinationState::kMaybeDeleted
                                                     : DestinationState::kMissing;
}

absl::StatusOr<DocumentCopier::Conflicts> DocumentCopier::FindConflicts() const {
  ASSIGN_OR_RETURN(FingerprintMap existing, ReadDestinationFingerprints());
  Conflicts conflicts;
  if (existing.size() == 0 && !existing.has_deletions()) return conflicts;
  RETURN_IF_ERROR(ScanDocuments(source_, [&](const Page& page) {
    ForEachEntry(page, [&](const v1::Document& entry) {
      const DestinationState state = ExtractState(entry, existing);
      if (state == DestinationState::kDifferent) ++conflicts.different_count;
      if (state == DestinationState::kMaybeDeleted && conflicts.deleted_count++ == 0)
        conflicts.first_deleted_id = entry.id();
    });
    return absl::OkStatus();
  }));
  conflicts.different_count += existing.size();
  return conflicts;
}

absl::Status DocumentCopier::Copy(Result& result) const {
  if (mode_ == CopyMode::kOverwrite) {
    // Reset first, so that every deletion is either undone below or sets the flag again.
    v1::DeleteDocumentsRequest reset;
    reset.set_reset_has_deletions(true);
    RETURN_IF_ERROR(SendDeletions(std::move(reset), result));
  }
  ASSIGN_OR_RETURN(FingerprintMap existing, ReadDestinationFingerprints());
  result.source = {};
  RETURN_IF_ERROR(WriteDocuments(existing, result));
  if (mode_ == CopyMode::kOverwrite && existing.size() > 0)
    RETURN_IF_ERROR(DeleteExtraDocuments(existing, result));
  v1::RefreshCollectionRequest refresh;
  refresh.set_name(collection_);
  return Retrying(retry_, [&] { return destination_.RefreshCollection(refresh).status(); });
}

absl::StatusOr<bool> DocumentCopier::ShouldWrite(const v1::Document& document,
                                                 FingerprintMap& existing) const {
  const DestinationState state = ExtractState(document, existing);
  if (state != DestinationState::kMaybeDeleted) {
    return state == DestinationState::kMissing ||
           (state == DestinationState::kDifferent && mode_ == CopyMode::kOverwrite);
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "documents were deleted from '", collection_, "' at the destination during the copy, and ",
      QuoteExcerpt(document.id()), " may be one: add --overwrite to copy it regardless"));
}

absl::Status DocumentCopier::WriteDocuments(FingerprintMap& existing, Result& result) const {
  // The pipeline's thread owns `rejection` until it sets `rejected`, and `result.written_count`
  // until it is drained.
  absl::Status rejection;
  std::atomic<bool> rejected = false;
  const auto on_response = [&](const v1::UpsertDocumentsResponse& response) {
    for (const v1::WriteResult& write : response.results()) {
      const auto code = static_cast<absl::StatusCode>(write.error().code());
      if (code == absl::StatusCode::kOk) ++result.written_count;
      // ABORTED means a concurrent write, which verification detects if the content differs.
      if (code == absl::StatusCode::kOk || code == absl::StatusCode::kAborted || rejected) continue;
      rejection = WithPrefix(
          UnpackError(write.error()),
          absl::StrCat("the destination refused the document ", QuoteExcerpt(write.id())));
      rejected = true;
    }
  };
  indexer::UpsertPipeline pipeline(destination_, retry_);
  RETURN_IF_ERROR(ScanDocuments(source_, [&](const Page& page) -> absl::Status {
    ForEachEntry(page, [&](const v1::Document& entry) { result.source.Add(entry); });
    RETURN_IF_ERROR(WriteDeleteMarkers(page, existing, result));
    v1::UpsertDocumentsRequest batch;
    for (const v1::Document& document : page.documents()) {
      ASSIGN_OR_RETURN(const bool should_write, ShouldWrite(document, existing));
      if (!should_write) continue;
      v1::Document& upsert = *batch.add_documents() = document;
      upsert.clear_version();
      if (mode_ == CopyMode::kOverwrite) {
        upsert.set_version_type(v1::VERSION_TYPE_FORCE);
      } else {
        upsert.set_if_version(0);
        if (upsert.has_external_version()) upsert.set_version_type(v1::VERSION_TYPE_EXTERNAL_GTE);
      }
    }
    if (rejected) return rejection;
    if (batch.documents().empty()) return absl::OkStatus();
    batch.set_collection(collection_);
    batch.set_request_id(GenerateRandomName());
    return pipeline.Add(std::move(batch), on_response);
  }));
  RETURN_IF_ERROR(pipeline.Drain());
  return rejection;
}

absl::Status DocumentCopier::WriteDeleteMarkers(const Page& page, FingerprintMap& existing,
                                                Result& result) const {
  const bool overwrite = mode_ == CopyMode::kOverwrite;
  v1::DeleteDocumentsRequest batch;
  batch.set_version_type(overwrite ? v1::VERSION_TYPE_FORCE : v1::VERSION_TYPE_EXTERNAL_GTE);
  for (const v1::Document& marker : page.delete_markers()) {
    ASSIGN_OR_RETURN(const bool should_write, ShouldWrite(marker, existing));
    if (!should_write) continue;
    batch.add_ids(marker.id());
    (*batch.mutable_external_versions())[marker.id()] = marker.external_version();
    if (!overwrite) (*batch.mutable_if_versions())[marker.id()] = 0;
  }
  return batch.ids().empty() ? absl::OkStatus() : SendDeletions(std::move(batch), result);
}

absl::Status DocumentCopier::DeleteExtraDocuments(FingerprintMap& extra, Result& result) const {
  return ScanDocuments(destination_, [&](const Page& page) {
    v1::DeleteDocumentsRequest batch;
    batch.set_version_type(v1::VERSION_TYPE_FORCE);
    ForEachEntry(page, [&](const v1::Document& entry) {
      if (extra.Extract(entry)) batch.add_ids(entry.id());
    });
    return batch.ids().empty() ? absl::OkStatus() : SendDeletions(std::move(batch), result);
  });
}

// A rejected deletion is not an error here, since verification detects it.
absl::Status DocumentCopier::SendDeletions(v1::DeleteDocumentsRequest batch, Result& result) const {
  batch.set_collection(collection_);
  batch.set_request_id(GenerateRandomName());
  ASSIGN_OR_RETURN(const v1::DeleteDocumentsResponse response,
                   Retrying(retry_, [&] { return destination_.DeleteDocuments(batch); }));
  for (const v1::WriteResult& deletion : response.results()) {
    if (deletion.existed() && !deletion.has_error()) ++result.deleted_count;
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::copy
