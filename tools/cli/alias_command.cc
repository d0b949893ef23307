#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "common/api/list_collections.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

// Sets aliases or removes them.
class ChangeAliasCommand : public Command::Handler {
 public:
  explicit ChangeAliasCommand(bool remove) : remove_(remove) {}

  void DeclareFlags(Command& command) override {
    if (remove_) {
      command.SetDescription("Remove aliases, and keep their collections",
                             "Example:\n  fieldstone alias remove live");
    } else {
      command.SetDescription("Point aliases at collections, atomically",
                             "Example:\n  fieldstone alias set live pages-v2");
    }
    command.AddOperands(remove_ ? "ALIAS..." : "ALIAS COLLECTION [ALIAS COLLECTION...]", names_);
    connection_.DeclareFlags(command, AccessMode::kWrite);
  }

  absl::Status Run() override {
    if (names_.empty() || std::ranges::count(names_, "") > 0 ||
        (!remove_ && names_.size() % 2 != 0)) {
      return UsageError(remove_ ? "give an alias" : "give an alias, and then its collection");
    }
    RETURN_IF_ERROR(CheckUtf8(names_));
    v1::UpdateAliasesRequest request;
    std::map<std::string, std::string> collections;  // Keyed by alias.
    for (auto name = names_.begin(); name != names_.end();) {
      v1::AliasChange change;
      change.set_alias(*name++);
      if (!remove_) change.set_collection(*name++);
      const auto [earlier, is_new] = collections.emplace(change.alias(), change.collection());
      if (earlier->second != change.collection()) {
        return UsageError(absl::StrCat("the alias '", change.alias(), "' is given twice, for '",
                                       earlier->second, "' and '", change.collection(),
                                       "', but means one collection: remove one"));
      }
      if (is_new) *request.add_changes() = change;
    }
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    RETURN_IF_ERROR(
        Retrying(MakeWriteRetryPolicy(), [&] { return client->UpdateAliases(request); }).status());
    for (const v1::AliasChange& change : request.changes()) {
      PrintLine(
          remove_ ? absl::StrCat("Removed '", change.alias(), "'.")
                  : absl::StrCat("'", change.alias(), "' now means '", change.collection(), "'."));
    }
    return absl::OkStatus();
  }

 private:
  const bool remove_;
  ConnectionFlags connection_;
  std::vector<std::string> names_;
};

class ListAliasesCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("List the aliases", "Example:\n  fieldstone alias list");
    connection_.DeclareFlags(command, AccessMode::kRead);
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    ASSIGN_OR_RETURN(const v1::ListCollectionsResponse all, ListAllCollections(*client));
    std::vector<std::vector<std::string>> rows = {{"ALIAS", "COLLECTION"}};
    for (const v1::Collection& collection : all.collections()) {
      for (const std::string& alias : collection.aliases())
        rows.push_back({alias, collection.name()});
    }
    std::sort(rows.begin() + 1, rows.end());
    PrintTable("ll", std::move(rows));
    return absl::OkStatus();
  }

 private:
  ConnectionFlags connection_;
};

}  // namespace

void AddAliasCommand(Command& program) {
  Command& group = program.AddGroup("alias");
  group.SetDescription("Set, list or remove aliases",
                       "An alias is a second name for a collection, which can move to another.");
  group.AddSubcommand("set", std::make_unique<ChangeAliasCommand>(/*remove=*/false));
  group.AddSubcommand("list", std::make_unique<ListAliasesCommand>());
  group.AddSubcommand("remove", std::make_unique<ChangeAliasCommand>(/*remove=*/true));
}

}  // namespace fieldstone::cli
