#include "common/rpc/auth/key.h"

#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/status_macros.h"
#include "common/rpc/auth/key_file.h"
#include "common/rpc/file_watcher.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

// The shell creates the file of `> root.key` world-readable. A non-empty file has other content, so
// its mode is left unchanged.
void MakeOutputPrivate() {
  struct stat output{};
  if (fstat(STDOUT_FILENO, &output) != 0 || !S_ISREG(output.st_mode) || output.st_size > 0) return;
  if (fchmod(STDOUT_FILENO, output.st_mode & S_IRWXU) != 0) {
    PrintWarning("cannot make the key's file private: check who may read it");
  }
}

class KeyCommand : public Command::Handler {
 public:
  absl::Status Run() final {
    if (file_.empty()) return UsageError("give --keys FILE, the file that the servers read");
    return RunOnKeyFile(file_);
  }

 protected:
  void DeclareFile(Command& command) {
    command.AddOption("--keys", "FILE", BindPath(file_), "The servers' file of keys (required)");
  }

 private:
  virtual absl::Status RunOnKeyFile(const std::string& file) = 0;

  std::string file_;
};

class CreateKeyCommand : public KeyCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Create an API key, and print it",
                           R"(The file gets only the key's hash, so the key cannot be shown again.

Examples:
  fieldstone key create root --keys keys --scope admin >root.key
  fieldstone key create shop --keys keys --scope read --collection products --rate 500)");
    command.AddOperands("NAME", names_);
    DeclareFile(command);
    command.AddOption(
        "--scope", "SCOPE",
        [this](const std::string& text) {
          ASSIGN_OR_RETURN(grant_.scope, auth::ParseScope(text));
          return absl::OkStatus();
        },
        "read (the default), write or admin; each includes\nthose before it");
    command.AddRepeatedOption(
        "--collection", "NAME",
        [this](const std::string& text) {
          return BindText(grant_.collections.emplace_back())(text);
        },
        "Allow only this collection or alias, or with a final *\n"
        "all with that prefix; may be repeated");
    command.AddOption("--rate", "N", BindInteger(grant_.rate, 1, auth::kMaxRate),
                      "Allow N requests a second at each server");
  }

 private:
  absl::Status RunOnKeyFile(const std::string& file) override {
    if (names_.size() != 1) return UsageError("give one name for the key");
    grant_.name = names_.front();
    if (const absl::Status status = grant_.Check(); !status.ok()) {
      return UsageError(std::string(status.message()));
    }
    ASSIGN_OR_RETURN(const std::string secret, auth::GenerateSecret());
    grant_.hash = auth::HashSecret(secret);
    RETURN_IF_ERROR(auth::AddKey(file, grant_));
    MakeOutputPrivate();
    PrintLine(secret);
    if (absl::Status flush_status = FlushOutput(); !flush_status.ok()) {
      auth::RemoveKey(file, grant_.name).IgnoreError();
      return flush_status;
    }
    if (isatty(STDOUT_FILENO) != 0) PrintToStderr("Keep this key safe: it cannot be shown again.");
    return absl::OkStatus();
  }

  std::vector<std::string> names_;
  auth::Grant grant_;
};

class ListKeysCommand : public KeyCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("List the keys and what they allow",
                           "Example:\n  fieldstone key list --keys keys");
    DeclareFile(command);
  }

 private:
  absl::Status RunOnKeyFile(const std::string& file) override {
    ASSIGN_OR_RETURN(const std::string text, rpc::ReadSmallFile(file));
    ASSIGN_OR_RETURN(const std::vector<auth::Grant> grants, auth::ParseKeyFile(file, text));
    std::vector<std::vector<std::string>> rows = {{"NAME", "SCOPE", "RATE", "COLLECTIONS"}};
    for (const auth::Grant& grant : grants) {
      rows.push_back({grant.name, auth::GetScopeName(grant.scope),
                      grant.rate == 0 ? "any" : absl::StrCat(grant.rate, "/s"),
                      grant.collections.empty() ? "(all)" : absl::StrJoin(grant.collections, ",")});
    }
    PrintTable("llrl", std::move(rows));
    return absl::OkStatus();
  }
};

class RevokeKeyCommand : public KeyCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Remove a key", "Example:\n  fieldstone key revoke shop --keys keys");
    command.AddOperands("NAME", names_);
    DeclareFile(command);
  }

 private:
  absl::Status RunOnKeyFile(const std::string& file) override {
    if (names_.size() != 1) return UsageError("give the name of one key");
    RETURN_IF_ERROR(auth::RemoveKey(file, names_.front()));
    PrintLine(absl::StrCat("Revoked '", names_.front(),
                           "'. Servers that read this file refuse it within a second."));
    return absl::OkStatus();
  }

  std::vector<std::string> names_;
};

}  // namespace

void AddKeyCommand(Command& program) {
  Command& group = program.AddGroup("key");
  group.SetDescription("Create, list or revoke API keys",
                       "These change a file, which servers reload if it is their --keys.");
  group.AddSubcommand("create", std::make_unique<CreateKeyCommand>());
  group.AddSubcommand("list", std::make_unique<ListKeysCommand>());
  group.AddSubcommand("revoke", std::make_unique<RevokeKeyCommand>());
}

}  // namespace fieldstone::cli
