#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/explanation_table.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/query_flags.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

class ProfileCommand : public Command::Handler {
 protected:
  void DeclareConnection(Command& command, AccessMode access) {
    connection_.DeclareFlags(command, access);
    connection_.DeclareCollection(command);
  }

  absl::Status Connect() {
    ASSIGN_OR_RETURN(client_, connection_.Connect());
    return absl::OkStatus();
  }

  absl::StatusOr<SearchSettings> ReadSettings() const {
    return FetchSettings(*client_, connection_.collection());
  }

  // Returns the profile that `ranking` selects, with every parameter set.
  absl::StatusOr<v1::Profile> Resolve(const RankingFlags& ranking) const {
    ASSIGN_OR_RETURN(const SearchSettings settings, ReadSettings());
    ASSIGN_OR_RETURN(const Profile profile, ranking.Resolve(settings));
    return profile.ToProto(settings.schema);
  }

  absl::Status Update(v1::UpdateCollectionRequest request) const {
    request.set_name(connection_.collection());
    return Retrying(MakeWriteRetryPolicy(), [&] { return client_->UpdateCollection(request); })
        .status();
  }

 private:
  ConnectionFlags connection_;
  std::shared_ptr<Client> client_;
};

class ListProfilesCommand : public ProfileCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("List a collection's profiles", "Example:\n  fieldstone profile list");
    DeclareConnection(command, AccessMode::kRead);
  }

  absl::Status Run() override {
    RETURN_IF_ERROR(Connect());
    ASSIGN_OR_RETURN(const SearchSettings settings, ReadSettings());
    std::vector<std::vector<std::string>> rows = {{"NAME", "KIND", "PARAMETERS"}};
    bool serving_has_name = false;
    const auto add = [&](const std::string& name, const char* kind, const Profile& profile) {
      const bool serving = profile == settings.profile;
      serving_has_name = serving_has_name || serving;
      rows.push_back({name, absl::StrCat(kind, serving ? ", serving" : ""),
                      FormatProfileSummary(profile.ToProto(settings.schema))});
    };
    for (const std::string& name : ListBuiltInProfiles()) {
      ASSIGN_OR_RETURN(const Profile profile, settings.FindProfile(name));
      add(name, "built in", profile);
    }
    for (const auto& [name, profile] : settings.saved_profiles) add(name, "saved", profile);
    if (!serving_has_name) add("-", "unnamed", settings.profile);
    PrintTable("lll", std::move(rows));
    return absl::OkStatus();
  }
};

class ShowProfileCommand : public ProfileCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Print a profile as JSON, with every parameter",
                           R"(Without a name it prints the serving profile.

Example:
  fieldstone profile show site --set title.weight=8 > mine.json)");
    command.AddOperands("[NAME|FILE]", names_);
    DeclareConnection(command, AccessMode::kRead);
    ranking_.DeclareOverrides(command);
  }

  absl::Status Run() override {
    if (names_.size() > 1 || (!names_.empty() && names_.front().empty()))
      return UsageError("give one profile");
    RETURN_IF_ERROR(CheckUtf8(names_));
    if (!names_.empty()) ranking_.set_profile(names_.front());
    RETURN_IF_ERROR(Connect());
    ASSIGN_OR_RETURN(const v1::Profile profile, Resolve(ranking_));
    return PrintJson(profile);
  }

 private:
  std::vector<std::string> names_;
  RankingFlags ranking_;
};

class SaveProfileCommand : public ProfileCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Save a profile under a name that searches can give",
        R"(It saves what a search with the same flags would rank by, and replaces any
profile of that name. `fieldstone collection update --profile NAME` then
makes it the serving profile.

Examples:
  fieldstone profile save tuned --profile tuned.json
  fieldstone profile save titles --profile site --set title.weight=20)");
    command.AddOperands("NAME", names_);
    DeclareConnection(command, AccessMode::kWrite);
    ranking_.DeclareFlags(command);
  }

  absl::Status Run() override {
    if (names_.size() != 1) {
      return UsageError("give one name to save under, and the parameters with --profile or --set");
    }
    RETURN_IF_ERROR(CheckUtf8(names_));
    const std::string& name = names_.front();
    if (name.ends_with(".json")) {
      return UsageError("a name that ends in .json means a file: to read one, give --profile FILE");
    }
    RETURN_IF_ERROR(Connect());
    ASSIGN_OR_RETURN(const v1::Profile profile, Resolve(ranking_));
    v1::UpdateCollectionRequest request;
    (*request.mutable_save_profiles())[name] = profile;
    RETURN_IF_ERROR(Update(std::move(request)));
    PrintLine(
        ToPrintable(absl::StrCat("Saved '", name, "': ", FormatProfileSummary(profile), ".")));
    return absl::OkStatus();
  }

 private:
  std::vector<std::string> names_;
  RankingFlags ranking_;
};

class DeleteProfileCommand : public ProfileCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Delete saved profiles",
                           R"(The serving profile is a copy, and stays as it is.

Example:
  fieldstone profile delete titles)");
    command.AddOperands("NAME...", names_);
    DeclareConnection(command, AccessMode::kWrite);
  }

  absl::Status Run() override {
    if (names_.empty()) return UsageError("give the name of a saved profile");
    RETURN_IF_ERROR(CheckUtf8(names_));
    RETURN_IF_ERROR(Connect());
    v1::UpdateCollectionRequest request;
    request.mutable_delete_profiles()->Add(names_.begin(), names_.end());
    RETURN_IF_ERROR(Update(std::move(request)));
    for (const std::string& name : names_) PrintLine(absl::StrCat("Deleted '", name, "'."));
    return absl::OkStatus();
  }

 private:
  std::vector<std::string> names_;
};

}  // namespace

void AddProfileCommand(Command& program) {
  Command& group = program.AddGroup("profile");
  group.SetDescription(
      "List, show, save or delete ranking profiles",
      "A profile is a set of ranking parameters. Changing one needs no re-indexing.");
  group.AddSubcommand("list", std::make_unique<ListProfilesCommand>());
  group.AddSubcommand("show", std::make_unique<ShowProfileCommand>());
  group.AddSubcommand("save", std::make_unique<SaveProfileCommand>());
  group.AddSubcommand("delete", std::make_unique<DeleteProfileCommand>());
}

}  // namespace fieldstone::cli
