#include "tools/copy/collection_copier.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "tools/copy/collection_settings.h"

namespace fieldstone::copy {
namespace {

// Adds to `names` each of `expected` that is missing from `actual`, or has other settings there.
void AddDifferingNames(const Collections& expected, const Collections& actual,
                       std::set<std::string>& names) {
  for (const v1::Collection& collection : expected) {
    const v1::Collection* const other = FindCollection(actual, collection.name());
    if (other == nullptr || !HaveSameSettingsAndAliases(collection, *other)) {
      names.insert(collection.name());
    }
  }
}

// The state of one call of CopyCollections().
class CopyJob {
 public:
  CopyJob(Client& source, Client& destination, const CopyOptions& options, CopyListener& listener)
      : source_(source), destination_(destination), options_(options), listener_(listener) {}

  absl::Status Run() {
    const auto start = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(collections_, ReadSourceCollections());
    RETURN_IF_ERROR(CheckRequestedNames());
    ASSIGN_OR_RETURN(const auto status,
                     Retrying(options_.retry, [&] { return source_.GetStatus({}); }));
    for (const v1::CollectionStatus& collection : status.collections()) {
      estimated_counts_[collection.name()] = collection.documents();
    }
    RETURN_IF_ERROR(CheckForConflicts());
    for (const v1::Collection& collection : collections_)
      RETURN_IF_ERROR(CopyCollection(collection));
    RETURN_IF_ERROR(ReportMissingAliases());
    RETURN_IF_ERROR(
        Retrying(options_.retry, [&] { return CopyAliases(collections_, destination_); }));
    RETURN_IF_ERROR(Verify());

    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    CopySummary summary{.collection_count = std::ssize(collections_), .seconds = elapsed.count()};
    for (const auto& [name, digest] : copied_digests_)
      summary.document_count += digest.document_count;
    listener_.OnVerified(summary);
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Collections> ReadSourceCollections() const {
    ASSIGN_OR_RETURN(Collections all,
                     Retrying(options_.retry, [&] { return ReadCollections(source_); }));
    std::erase_if(all, [&](const v1::Collection& collection) {
      return !options_.collections.empty() && !options_.collections.contains(collection.name());
    });
    if (options_.from_backup) std::ranges::for_each(all, &v1::Collection::clear_uid);
    return all;
  }

  absl::StatusOr<Collections> ReadDestinationCollections() const {
    return Retrying(options_.retry, [&] { return ReadCollections(destination_); });
  }

  absl::Status CheckRequestedNames() const {
    for (const std::string& name : options_.collections) {
      if (FindCollection(collections_, name) != nullptr) continue;
      return absl::NotFoundError(absl::StrCat("the source has no collection '", name,
                                              "': give a collection's own name, not an alias"));
    }
    return absl::OkStatus();
  }

  DocumentCopier MakeDocumentCopier(const std::string& name) {
    CopyMode mode = options_.from_backup ? CopyMode::kRestore : CopyMode::kResume;
    if (options_.overwrite) mode = CopyMode::kOverwrite;
    const auto on_progress = [this, total_count = estimated_counts_[name]](int64_t read_count) {
      listener_.OnProgress(read_count, total_count);
    };
    return {source_, destination_, name, mode, options_.retry, on_progress};
  }

  absl::Status CheckForConflicts() {
    ASSIGN_OR_RETURN(const Collections existing, ReadDestinationCollections());
    DestinationConflicts conflicts;
    for (const v1::Collection& collection : collections_) {
      ASSIGN_OR_RETURN(const std::vector<std::string> settings,
                       FindSettingConflicts(collection, existing));
      conflicts.settings.insert(settings.begin(), settings.end());
      if (options_.overwrite || FindCollection(existing, collection.name()) == nullptr) continue;
      const DocumentCopier copier = MakeDocumentCopier(collection.name());
      ASSIGN_OR_RETURN(DocumentCopier::Conflicts documents,
                       Retrying(options_.retry, [&] { return copier.FindConflicts(); }));
      if (documents.different_count > 0 || documents.deleted_count > 0) {
        conflicts.documents[collection.name()] = std::move(documents);
      }
    }
    if (options_.overwrite || (conflicts.settings.empty() && conflicts.documents.empty())) {
      return absl::OkStatus();
    }
    listener_.OnConflicts(conflicts);
    return absl::FailedPreconditionError(
        "nothing was copied: add --overwrite to replace the above with the source's");
  }

  absl::Status CopyCollection(const v1::Collection& collection) {
    const std::string& name = collection.name();
    RETURN_IF_ERROR(Retrying(options_.retry, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const Collections all, ReadCollections(destination_));
      const v1::Collection* const existing = FindCollection(all, name);
      if (existing != nullptr && !options_.overwrite) return absl::OkStatus();
      return CopySettings(collection, existing, destination_);
    }));
    const DocumentCopier copier = MakeDocumentCopier(name);
    DocumentCopier::Result result;
    RETURN_IF_ERROR(Retrying(options_.retry, [&] { return copier.Copy(result); }));
    copied_digests_[name] = result.source;
    listener_.OnCollectionCopied(name, result);
    return absl::OkStatus();
  }

  absl::Status ReportMissingAliases() const {
    ASSIGN_OR_RETURN(const Collections all, ReadDestinationCollections());
    for (const v1::Collection& collection : collections_) {
      const v1::Collection* const existing = FindCollection(all, collection.name());
      for (const std::string& alias : collection.aliases()) {
        if (existing != nullptr && HasAlias(*existing, alias)) continue;
        listener_.OnAddingAlias(collection.name(), alias);
      }
    }
    return absl::OkStatus();
  }

  absl::Status Verify() {
    if (!collections_.empty()) listener_.OnVerificationStarted();
    CopyMismatches mismatches;
    for (const auto& [name, expected] : copied_digests_) {
      const DocumentCopier copier = MakeDocumentCopier(name);
      ASSIGN_OR_RETURN(const Digest actual,
                       Retrying(options_.retry, [&] { return copier.ComputeDestinationDigest(); }));
      if (actual != expected) mismatches.different_at_destination.insert(name);
    }
    // The source is read last, to minimize the window in which a write to it goes undetected.
    for (const auto& [name, expected] : copied_digests_) {
      const DocumentCopier copier = MakeDocumentCopier(name);
      const absl::StatusOr<Digest> actual =
          Retrying(options_.retry, [&] { return copier.ComputeSourceDigest(); });
      if (!absl::IsNotFound(actual.status())) RETURN_IF_ERROR(actual.status());
      if (!actual.ok() || *actual != expected) mismatches.changed_at_source.insert(name);
    }
    ASSIGN_OR_RETURN(const Collections at_destination, ReadDestinationCollections());
    ASSIGN_OR_RETURN(const Collections at_source, ReadSourceCollections());
    AddDifferingNames(collections_, at_destination, mismatches.different_at_destination);
    AddDifferingNames(collections_, at_source, mismatches.changed_at_source);
    AddDifferingNames(at_source, collections_, mismatches.changed_at_source);
    if (mismatches.changed_at_source.empty() && mismatches.different_at_destination.empty()) {
      return absl::OkStatus();
    }
    listener_.OnMismatches(mismatches);
    return absl::FailedPreconditionError(
        "the two ends differ: stop the writers, and run this again with --overwrite, "
        "which sends only the differences");
  }

  Client& source_;
  Client& destination_;
  const CopyOptions& options_;
  CopyListener& listener_;

  // The collections to copy, as the source had them at the start.
  Collections collections_;
  // By collection name: the source's document count at the start, and the digest of what was read.
  std::map<std::string, double> estimated_counts_;
  std::map<std::string, Digest> copied_digests_;
};

}  // namespace

absl::Status CopyCollections(Client& source, Client& destination, const CopyOptions& options,
                             CopyListener& listener) {
  return CopyJob(source, destination, options, listener).Run();
}

}  // namespace fieldstone::copy
