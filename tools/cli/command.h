#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace fieldstone::cli {

// Parses and stores one flag value, or returns an error that says what was expected.
using ValueParser = std::function<absl::Status(const std::string&)>;

// Returns an INVALID_ARGUMENT error for a wrong command line, which gives exit status 2.
absl::Status UsageError(const std::string& message);

// A node of the command tree: the program, a group of subcommands, or a subcommand with its flags.
// Variables bound to flags must outlive it, as a Handler's members do. Not thread-safe.
//
// It wraps CLI11, which is slow to compile, so only command.cc includes that.
class Command {
 public:
  // Implements a subcommand, and holds the values of its flags.
  class Handler {
   public:
    virtual ~Handler() = default;
    virtual void DeclareFlags(Command& command) = 0;
    // Called once, after the flags, the environment and the configuration file have been parsed.
    virtual absl::Status Run() = 0;
  };

  Command(const std::string& name, const std::string& version);
  ~Command();

  // `summary` is one line; `details` follows the flags in --help.
  void SetDescription(const std::string& summary, const std::string& details);

  void AddSubcommand(const std::string& name, std::unique_ptr<Handler> handler);
  // Adds a command that only has subcommands.
  Command& AddGroup(const std::string& name);

  // Adds a boolean flag, which takes no value.
  void AddSwitch(const std::string& flag, bool& value, const std::string& help);
  // Adds a flag that takes one value. `placeholder` stands for the value in --help.
  void AddOption(const std::string& flag, const std::string& placeholder, ValueParser parse,
                 const std::string& help);
  // Adds a flag that may be repeated. `parse` is called for each value.
  void AddRepeatedOption(const std::string& flag, const std::string& placeholder, ValueParser parse,
                         const std::string& help);
  // Stores the positional arguments in `values`, verbatim. A command that does not call this
  // rejects them.
  void AddOperands(const std::string& placeholder, std::vector<std::string>& values);

  // Runs the subcommand that `arguments` name, prints its error if any, and returns the exit
  // status.
  int Main(std::span<const std::string> arguments);

 private:
  explicit Command(std::shared_ptr<CLI::App> app);

  // Returns the deepest command that the parsed arguments name.
  const Command& GetSelectedCommand() const;
  absl::Status Run(std::span<const std::string> after_dashes) const;

  std::shared_ptr<CLI::App> app_;
  std::vector<std::unique_ptr<Command>> children_;
  std::unique_ptr<Handler> handler_;
  std::vector<std::string>* operands_ = nullptr;
};

}  // namespace fieldstone::cli
