#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "common/api/client.h"
#include "common/api/retry.h"
#include "tools/copy/document_copier.h"

// Copies whole collections between two deployments, through their public API.
namespace fieldstone::copy {

struct CopyOptions {
  // Collection names, not aliases. Empty means all.
  std::set<std::string> collections;
  // Replaces or deletes whatever differs from the source in those collections.
  bool overwrite = false;
  // The source is a backup, possibly of the destination. So a collection may have the same uid at
  // both ends, and documents deleted at the destination are restored.
  bool from_backup = false;
  RetryPolicy retry;
};

// What the destination has that only an overwriting copy would change.
struct DestinationConflicts {
  // A description of each conflicting setting or alias.
  std::set<std::string> settings;
  // By collection name.
  std::map<std::string, DocumentCopier::Conflicts> documents;
};

// The collections that failed verification.
struct CopyMismatches {
  std::set<std::string> changed_at_source;
  std::set<std::string> different_at_destination;
};

struct CopySummary {
  int64_t collection_count = 0;
  int64_t document_count = 0;
  double seconds = 0;
};

// Receives the events of CopyCollections(), on the thread that called it.
class CopyListener {
 public:
  virtual ~CopyListener() = default;

  // The current scan of a collection has read `read_count` of about `total_count` documents.
  virtual void OnProgress(int64_t read_count, double total_count) = 0;
  // The copy is about to fail because of `conflicts`, having written nothing.
  virtual void OnConflicts(const DestinationConflicts& conflicts) = 0;
  virtual void OnCollectionCopied(const std::string& name,
                                  const DocumentCopier::Result& result) = 0;
  // The destination lacks `alias`: it may have removed it, or an earlier copy was interrupted.
  virtual void OnAddingAlias(const std::string& collection, const std::string& alias) = 0;
  virtual void OnVerificationStarted() = 0;
  // The copy is about to fail because of `mismatches`.
  virtual void OnMismatches(const CopyMismatches& mismatches) = 0;
  virtual void OnVerified(const CopySummary& summary) = 0;
};

// Copies schemas, profiles, synonyms, aliases and documents, and then compares both ends. Checks
// every collection for conflicts before writing anything. A repeated call resumes an interrupted
// one. Returns FAILED_PRECONDITION for a conflict or a mismatch, and NOT_FOUND if `source` lacks
// one of `options.collections`.
absl::Status CopyCollections(Client& source, Client& destination, const CopyOptions& options,
                             CopyListener& listener);

}  // namespace fieldstone::copy
