#pragma once

#include <cstdint>
#include <string>

#include "common/api/retry.h"
#include "tools/cli/document_progress.h"
#include "tools/copy/collection_copier.h"

namespace fieldstone::cli {

// Prints the events of a copy, for `copy` and `restore`: the summary to standard output, and the
// rest to standard error.
class CopyPrinter final : public copy::CopyListener {
 public:
  // Returns a policy that prints outages above the progress bar. It must not outlive this object.
  RetryPolicy MakeRetryPolicy();

  void OnProgress(int64_t read_count, double total_count) override;
  void OnConflicts(const copy::DestinationConflicts& conflicts) override;
  void OnCollectionCopied(const std::string& name,
                          const copy::DocumentCopier::Result& result) override;
  void OnAddingAlias(const std::string& collection, const std::string& alias) override;
  void OnVerificationStarted() override;
  void OnMismatches(const copy::CopyMismatches& mismatches) override;
  void OnVerified(const copy::CopySummary& summary) override;

 private:
  DocumentProgress progress_;
};

}  // namespace fieldstone::cli
