#pragma once

#include <string>
#include <vector>

#include "tools/cli/command.h"

namespace fieldstone::cli {

// The declared flags and subcommands of a Command, as plain data that needs no CLI11.
struct CommandSpec {
  struct Flag {
    bool is_switch() const { return placeholder.empty(); }
    bool takes_file() const { return placeholder.ends_with("FILE"); }
    bool takes_directory() const { return placeholder == "DIR"; }

    // The flag's name without the leading dashes.
    std::string name;
    std::string placeholder;
    std::string help;
    bool repeats = false;
  };

  // The words that follow the program's name, such as "key create".
  std::string path;
  std::string name;
  std::string summary;
  // What follows `path` in the usage line.
  std::string usage;
  std::vector<Flag> flags;
  std::vector<CommandSpec> children;
};

// A handler that needs the whole command tree, as shell completion does.
struct IntrospectingHandler : Command::Handler {
  // Set before Run().
  CommandSpec program;
};

}  // namespace fieldstone::cli
