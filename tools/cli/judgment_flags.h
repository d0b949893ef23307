#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "tools/cli/command.h"
#include "tools/relevance/judgment_files.h"

namespace fieldstone::cli {

// Appended to a warning that no relevant document was retrieved.
inline constexpr char kJudgmentMismatchHint[] =
    "are the judgments for this --collection, and do they use its ids?";

// The flags that name queries and their relevant documents.
class JudgmentFlags {
 public:
  void DeclareFlags(Command& command);
  // Adds --identical-ids, for the commands that measure rankings.
  void DeclareIdenticalIds(Command& command);

  // Returns at least one query, and prints a warning with the number that were skipped. The queries
  // judged in `test_qrels`, if that is given, come last.
  absl::StatusOr<relevance::JudgmentSet> Read(const std::string& test_qrels = "") const;
  // As Read(), but accepts --qrels without --queries, and then the queries have no text.
  absl::StatusOr<relevance::JudgmentSet> ReadWithOptionalText() const;

  // A path is empty if its flag was not given.
  const relevance::JudgmentFiles& files() const { return files_; }

 private:
  relevance::JudgmentFiles files_;
};

}  // namespace fieldstone::cli
