#include "tools/cli/searcher_flags.h"

#include "common/base/status_macros.h"

namespace fieldstone::cli {

void SearcherFlags::DeclareFlags(Command& command) {
  connection_.DeclareFlags(command, AccessMode::kRead);
  connection_.DeclareCollection(command);
  command.AddSwitch("--operators", operators_, "Parse +, -, quotes and field: in queries");
  flags_.DeclarePlain(command);
  flags_.DeclareMatching(command);
}

absl::StatusOr<relevance::Searcher> SearcherFlags::Connect() {
  relevance::Searcher searcher{.timeout = flags_.timeout().value_or(QueryFlags::kDefaultTimeout)};
  ASSIGN_OR_RETURN(searcher.request, flags_.MakeRequest(connection_.collection()));
  if (operators_ && searcher.request.plain()) {
    return UsageError("give --plain or --operators, not both");
  }
  searcher.request.set_plain(!operators_);
  ASSIGN_OR_RETURN(client_, connection_.Connect());
  searcher.client = client_.get();
  // Probe with an empty query, so that an error in the flags is not attributed to a judged query.
  RETURN_IF_ERROR(searcher.Search({}).status());
  return searcher;
}

absl::StatusOr<SearchSettings> SearcherFlags::FetchSearchSettings() const {
  return FetchSettings(*client_, connection_.collection());
}

}  // namespace fieldstone::cli
