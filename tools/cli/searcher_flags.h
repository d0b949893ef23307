#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "common/query/search_plan.h"
#include "tools/cli/command.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/query_flags.h"
#include "tools/relevance/evaluation.h"

namespace fieldstone::cli {

// The connection and matching flags of `eval` and `tune`. The ranking flags are separate.
class SearcherFlags {
 public:
  void DeclareFlags(Command& command);

  // Returns a searcher that is valid while this object is. Fails if the collection is missing, or
  // if the flags are invalid for it.
  absl::StatusOr<relevance::Searcher> Connect();

  // Connect() must have succeeded.
  absl::StatusOr<SearchSettings> FetchSearchSettings() const;

 private:
  ConnectionFlags connection_;
  QueryFlags flags_;
  bool operators_ = false;
  std::shared_ptr<Client> client_;
};

}  // namespace fieldstone::cli
