#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "common/api/retry.h"

namespace fieldstone::copy {

// An order-independent checksum of documents and delete markers, with their external versions.
struct Digest {
  bool operator==(const Digest&) const = default;
  void Add(const v1::Document& document);

  int64_t document_count = 0;
  uint64_t sum = 0;
};

// What a copy may change at the destination.
enum class CopyMode : uint8_t {
  // Adds missing documents, unless the destination may have deleted them.
  kResume,
  // Adds missing documents, deleted ones included.
  kRestore,
  // Makes the destination equal to the source.
  kOverwrite,
};

// Compares and copies the documents of one collection, which has the same name in both deployments.
// Each method scans the whole collection, and is idempotent. Memory use is up to 90 bytes for each
// document at the destination.
class DocumentCopier {
 public:
  struct Result {
    // The digest of the source, as it was read.
    Digest source;
    int64_t written_count = 0;
    int64_t deleted_count = 0;
  };

  struct Conflicts {
    // The destination's documents and delete markers that the source lacks, or has in another
    // state.
    int64_t different_count = 0;
    // The source's documents that the destination may have deleted, and the id of the first.
    int64_t deleted_count = 0;
    std::string first_deleted_id;
  };

  // `on_progress` receives the number of documents that the current scan has read. Both clients
  // must outlive this object.
  DocumentCopier(Client& source, Client& destination, std::string collection, CopyMode mode,
                 RetryPolicy retry, std::function<void(int64_t)> on_progress);

  // Finds what only CopyMode::kOverwrite would change.
  absl::StatusOr<Conflicts> FindConflicts() const;

  // Makes the changes that the mode allows, and waits until they are searchable. Adds to the counts
  // in `result`, also if it fails.
  absl::Status Copy(Result& result) const;

  absl::StatusOr<Digest> ComputeSourceDigest() const { return ComputeDigest(source_); }
  absl::StatusOr<Digest> ComputeDestinationDigest() const { return ComputeDigest(destination_); }

 private:
  class FingerprintMap;
  using Page = v1::DumpDocumentsResponse;
  // The state at the destination of a document or delete marker of the source.
  enum class DestinationState : uint8_t { kMissing, kMaybeDeleted, kEqual, kDifferent };

  absl::Status ScanDocuments(Client& client,
                             const std::function<absl::Status(const Page&)>& visit) const;
  absl::StatusOr<Digest> ComputeDigest(Client& client) const;
  absl::StatusOr<FingerprintMap> ReadDestinationFingerprints() const;
  // Returns the destination's state of `document`, and removes its id from `existing`.
  DestinationState ExtractState(const v1::Document& document, FingerprintMap& existing) const;
  // As ExtractState(), but returns whether to write `document`. Returns FAILED_PRECONDITION if that
  // could undo a deletion that the mode preserves.
  absl::StatusOr<bool> ShouldWrite(const v1::Document& document, FingerprintMap& existing) const;
  // Removes from `existing` every id that the source has.
  absl::Status WriteDocuments(FingerprintMap& existing, Result& result) const;
  absl::Status WriteDeleteMarkers(const Page& page, FingerprintMap& existing, Result& result) const;
  absl::Status DeleteExtraDocuments(FingerprintMap& extra, Result& result) const;
  absl::Status SendDeletions(v1::DeleteDocumentsRequest batch, Result& result) const;

  Client& source_;
  Client& destination_;
  const std::string collection_;
  const CopyMode mode_;
  const RetryPolicy retry_;
  const std::function<void(int64_t)> on_progress_;
};

}  // namespace fieldstone::copy
