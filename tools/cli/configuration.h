#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/cli/command_spec.h"

// Loads settings: the flags that FIELDSTONE_* environment variables or a YAML configuration file
// may also set. The command line overrides the environment, which overrides the file.
namespace fieldstone::cli {

// The flag that names the configuration file. The environment may set it too.
inline constexpr char kConfigFlag[] = "config";

struct Setting {
  // The flag's name without the leading dashes.
  std::string flag;
  // The values in command-line syntax. That of a switch is "true" or "false".
  std::vector<std::string> values;
  // Where it was set, such as "FIELDSTONE_MEMORY" or "serve.yaml, line 3".
  std::string origin;
};

bool HasSettings(const CommandSpec& command);

// Returns a warning for each variable that is misspelled, or names a flag that is not a setting.
std::vector<std::string> FindMisusedVariables(const CommandSpec& program,
                                              const CommandSpec& command);

// Returns the settings of `command` that `explicit_flags`, the flags on the command line, do not
// override. `file` is the value of --config, if given. Errors are usage errors, and name the
// variable or the line.
absl::StatusOr<std::vector<Setting>> LoadSettings(const CommandSpec& program,
                                                  const CommandSpec& command,
                                                  const std::set<std::string>& explicit_flags,
                                                  std::optional<std::string> file);

// Returns the value of `flag` from the environment or else from `file`, even if other settings are
// invalid. Returns an empty string if it is unset.
std::string PeekSetting(const std::string& flag, const std::optional<std::string>& file);

// Appends to the message of `failure` the origin of each of `settings` that it mentions.
absl::Status AnnotateWithOrigins(const absl::Status& failure, const std::vector<Setting>& settings);

}  // namespace fieldstone::cli
