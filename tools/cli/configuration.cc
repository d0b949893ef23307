#include "tools/cli/configuration.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/error_reason.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "common/config/yaml_tree.h"
#include "common/rpc/file_watcher.h"
#include "common/text/edit_distance.h"
#include "indexer/formats/request_files.h"
#include "tools/cli/flag_values.h"

namespace fieldstone::cli {
namespace {

using Flag = CommandSpec::Flag;
using Names = std::initializer_list<std::string_view>;
// The settings from one source, by flag name.
using Layer = std::map<std::string, Setting>;

constexpr char kVariablePrefix[] = "FIELDSTONE_";
constexpr size_t kMaxFileBytes = size_t{1} << 20;

bool IsOneOf(std::string_view name, Names names) {
  return std::ranges::find(names, name) != names.end();
}

bool IsServer(const CommandSpec& command) {
  return IsOneOf(command.path, {"serve", "shard", "broker"});
}

// A setting configures a server, or says where the data is and how to connect. Flags that select a
// command's action must be on the command line, so that a forgotten variable cannot change the
// action. So a new server flag is a setting by default, and a new client flag only if listed here.
bool IsSetting(const CommandSpec& command, const Flag& flag) {
  if (IsServer(command)) return !IsOneOf(flag.name, {"help", kConfigFlag, "leave-cluster"});
  if (command.path.starts_with("key ")) return flag.name == "keys";
  // In these commands --collection restricts an action that defaults to all collections.
  if (flag.name == "collection")
    return !IsOneOf(command.path, {"check", "copy", "restore", "status"});
  if (flag.name == "shards") return IsOneOf(command.path, {"index", "collection create"});
  return IsOneOf(flag.name, {"server", "data", "memory", "no-merge", "timeout", "scratch", "tls",
                             "tls-ca", "api-key-file", "allow-plaintext-key", "to-tls", "to-tls-ca",
                             "to-api-key-file", "to-allow-plaintext-key"});
}

const Flag* FindFlag(const CommandSpec& command, const std::string& name) {
  const auto flag = std::ranges::find(command.flags, name, &Flag::name);
  return flag == command.flags.end() ? nullptr : &*flag;
}

// Returns the setting names of `command` and of all its descendants.
std::set<std::string> GetSettingNames(const CommandSpec& command) {
  std::set<std::string> names;
  for (const Flag& flag : command.flags) {
    if (IsSetting(command, flag)) names.insert(flag.name);
  }
  for (const CommandSpec& child : command.children) names.merge(GetSettingNames(child));
  return names;
}

std::optional<std::string> FindClosestName(const std::string& name,
                                           const std::set<std::string>& known) {
  if (!indexer::IsUtf8(name)) return std::nullopt;
  EditDistance distance(name);
  const auto nearest = std::ranges::min_element(
      known, {}, [&](const std::string& other) { return distance.GetDistanceTo(other); });
  if (nearest != known.end() && distance.GetDistanceTo(*nearest) <= distance.max_edits())
    return *nearest;
  return std::nullopt;
}

std::string GetVariableName(const std::string& flag) {
  return kVariablePrefix + absl::StrReplaceAll(absl::AsciiStrToUpper(flag), {{"-", "_"}});
}

// Returns the values of the FIELDSTONE_* variables, by the name of the corresponding flag.
std::map<std::string, std::string> ReadVariables() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::pair<std::string, std::string> variable =
        absl::StrSplit(*entry, absl::MaxSplits('=', 1));
    const absl::string_view rest = absl::StripPrefix(variable.first, kVariablePrefix);
    const std::string flag = absl::StrReplaceAll(absl::AsciiStrToLower(rest), {{"_", "-"}});
    if (GetVariableName(flag) == variable.first) variables[flag] = variable.second;
  }
  return variables;
}

Layer ReadEnvironmentLayer(const std::map<std::string, std::string>& variables,
                           const CommandSpec& command) {
  Layer layer;
  for (const auto& [name, text] : variables) {
    const Flag* const flag = FindFlag(command, name);
    if (flag == nullptr || !IsSetting(command, *flag)) continue;
    layer[name] = {name, flag->repeats ? SplitList(text) : std::vector{text},
                   GetVariableName(name)};
  }
  return layer;
}

absl::Status UnknownKeyError(const YamlNode& entry, const CommandSpec& command,
                             const std::set<std::string>& known) {
  if (FindFlag(command, entry.key) != nullptr) {
    return entry.MakeError(
        absl::StrCat("give --", entry.key, " on the command line, not in a file"));
  }
  const auto suggestion = FindClosestName(entry.key, known);
  return entry.MakeError(absl::StrCat(
      "unknown key ", QuoteExcerpt(entry.key), ": ",
      suggestion
          ? absl::StrCat("did you mean ", *suggestion, "?")
          : absl::StrCat(command.path, " takes ", absl::StrJoin(GetSettingNames(command), ", "))));
}

absl::StatusOr<std::vector<std::string>> GetEntryValues(
    const YamlNode& entry, const Flag& flag, const std::filesystem::path& base_directory) {
  const bool is_list = flag.repeats && entry.kind == YamlNode::Kind::kSequence;
  std::vector<std::string> values;
  for (const YamlNode& item : is_list ? entry.children : std::vector{entry}) {
    if (item.kind != YamlNode::Kind::kScalar || item.text.empty() ||
        item.text.find('\0') != std::string::npos) {
      return item.MakeError(absl::StrCat(flag.name, " takes ",
                                         flag.is_switch() ? "true or false" : flag.placeholder,
                                         flag.repeats ? ", or a list of them" : ""));
    }
    const bool is_path = flag.takes_file() || flag.takes_directory();
    values.push_back(is_path ? (base_directory / item.text).string() : item.text);
  }
  return values;
}

// Skips the keys in `known` that are not settings of `command`.
absl::StatusOr<Layer> ParseFile(const std::string& yaml, const std::filesystem::path& path,
                                const CommandSpec& command, const std::set<std::string>& known) {
  ASSIGN_OR_RETURN(const YamlNode root, YamlNode::Parse(yaml));
  if (root.kind != YamlNode::Kind::kMap && root.kind != YamlNode::Kind::kNull) {
    return root.MakeError("write each setting as `name: value`, such as `memory: 4G`");
  }
  Layer layer;
  for (const YamlNode& entry : root.children) {
    if (!known.contains(entry.key)) return UnknownKeyError(entry, command, known);
    const Flag* const flag = FindFlag(command, entry.key);
    if (flag == nullptr || !IsSetting(command, *flag)) continue;
    ASSIGN_OR_RETURN(std::vector<std::string> values,
                     GetEntryValues(entry, *flag, path.parent_path()));
    if (values.empty()) continue;
    layer[entry.key] = {entry.key, std::move(values),
                        absl::StrCat(path.string(), ", line ", entry.line)};
  }
  return layer;
}

absl::StatusOr<Layer> ReadFileLayer(const std::string& path, const std::string& path_origin,
                                    const CommandSpec& command,
                                    const std::set<std::string>& known) {
  if (path.empty()) return UsageError(path_origin + " needs a value");
  const absl::StatusOr<std::string> yaml = rpc::ReadSmallFile(path);
  if (!yaml.ok()) return UsageError(absl::StrCat(path_origin, ": ", yaml.status().message()));
  if (yaml->size() > kMaxFileBytes) {
    return UsageError(absl::StrCat(path_origin, ": ", path, " is larger than the limit of ",
                                   kMaxFileBytes >> 20, " MiB"));
  }
  absl::StatusOr<Layer> layer = ParseFile(*yaml, path, command, known);
  if (!layer.ok()) return UsageError(absl::StrCat(path, ", ", layer.status().message()));
  return layer;
}

// Returns whether `set_flags`, which have a higher precedence, include `name` or a flag that
// excludes it.
bool IsOverridden(const std::string& name, const std::set<std::string>& set_flags) {
  static constexpr std::pair<const char*, const char*> kExclusiveFlags[] = {
      {"server", "data"},
      {"cluster", "shard"},
      {"cluster", "spare"},
      {"cluster", "leave-cluster"},
      {"api-key", "api-key-file"},
      {"shard-number", "leave-cluster"},
      {"to-api-key", "to-api-key-file"}};
  return set_flags.contains(name) || std::ranges::any_of(kExclusiveFlags, [&](const auto& pair) {
           return (name == pair.first && set_flags.contains(pair.second)) ||
                  (name == pair.second && set_flags.contains(pair.first));
         });
}

absl::Status NormalizeSetting(Setting& setting, const Flag& flag) {
  // An empty value, as from an unset shell variable, must not count as an omitted setting.
  if (setting.values.empty() || setting.values[0].empty()) {
    return UsageError(setting.origin + " is empty: give it a value, or unset it");
  }
  if (!flag.is_switch()) return absl::OkStatus();
  bool enabled = false;
  if (!absl::SimpleAtob(setting.values[0], &enabled)) {
    return UsageError(absl::StrCat(setting.origin, ": --", flag.name, " ",
                                   QuoteExcerpt(setting.values[0]), ": give true or false"));
  }
  setting.values[0] = enabled ? "true" : "false";
  return absl::OkStatus();
}

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '-'; }

}  // namespace

bool HasSettings(const CommandSpec& command) { return !GetSettingNames(command).empty(); }

// Other variables with the prefix get no warning: Kubernetes defines some for each Service, and a
// cluster file may refer to any.
std::vector<std::string> FindMisusedVariables(const CommandSpec& program,
                                              const CommandSpec& command) {
  std::vector<std::string> warnings;
  if (!HasSettings(command)) return warnings;
  const std::set<std::string> all_settings = GetSettingNames(program);
  for (const auto& [name, text] : ReadVariables()) {
    if (all_settings.contains(name) || name == kConfigFlag) continue;
    const std::string prefix = "ignoring " + GetVariableName(name);
    if (FindFlag(command, name) != nullptr) {
      warnings.push_back(absl::StrCat(prefix, ": give --", name, " on the command line"));
    } else if (const auto suggestion = FindClosestName(name, all_settings)) {
      warnings.push_back(
          absl::StrCat(prefix, ": did you mean ", GetVariableName(*suggestion), "?"));
    }
  }
  return warnings;
}

absl::StatusOr<std::vector<Setting>> LoadSettings(const CommandSpec& program,
                                                  const CommandSpec& command,
                                                  const std::set<std::string>& explicit_flags,
                                                  std::optional<std::string> file) {
  std::vector<Setting> settings;
  if (!HasSettings(command)) return settings;
  const std::map<std::string, std::string> variables = ReadVariables();

  std::set<std::string> set_flags = explicit_flags;
  const auto apply_layer = [&](Layer layer) {
    std::erase_if(layer, [&](const auto& entry) { return IsOverridden(entry.first, set_flags); });
    for (auto& [name, setting] : layer) {
      set_flags.insert(name);
      settings.push_back(std::move(setting));
    }
  };
  apply_layer(ReadEnvironmentLayer(variables, command));
  // CredentialFlags reads these secrets itself.
  for (const char* const secret : {"api-key", "to-api-key"}) {
    if (variables.contains(secret)) set_flags.insert(secret);
  }

  const std::string path_origin =
      file ? absl::StrCat("--", kConfigFlag) : GetVariableName(kConfigFlag);
  if (!file && variables.contains(kConfigFlag)) file = variables.at(kConfigFlag);
  if (file) {
    // Client commands share one file, and skip each other's keys. A server rejects foreign keys,
    // since ignoring `tls: true` would mislead.
    const std::set<std::string> known = GetSettingNames(IsServer(command) ? command : program);
    ASSIGN_OR_RETURN(Layer layer, ReadFileLayer(*file, path_origin, command, known));
    apply_layer(std::move(layer));
  }

  if (!IsServer(command) && !set_flags.contains("data")) {
    std::erase_if(settings, [](const Setting& setting) {
      return IsOneOf(setting.flag, {"memory", "no-merge", "shards"});
    });
  }
  for (Setting& setting : settings) {
    RETURN_IF_ERROR(NormalizeSetting(setting, *FindFlag(command, setting.flag)));
  }
  return settings;
}

std::string PeekSetting(const std::string& flag, const std::optional<std::string>& file) {
  std::map<std::string, std::string> variables = ReadVariables();
  if (variables.contains(flag)) return variables[flag];
  const absl::StatusOr<std::string> yaml =
      rpc::ReadSmallFile(file.value_or(variables[kConfigFlag]));
  if (!yaml.ok() || yaml->size() > kMaxFileBytes) return "";
  const absl::StatusOr<YamlNode> root = YamlNode::Parse(*yaml);
  if (!root.ok()) return "";
  const auto entry = std::ranges::find(root->children, flag, &YamlNode::key);
  return entry == root->children.end() ? "" : entry->text;
}

absl::Status AnnotateWithOrigins(const absl::Status& failure,
                                 const std::vector<Setting>& settings) {
  // A mention is a whole word, or the start of a path.
  const std::string message = absl::StrCat(" ", failure.message(), " ");
  const auto mentions = [&](const std::string& text) {
    for (size_t offset = message.find(text, 1); offset != std::string::npos;
         offset = message.find(text, offset + 1)) {
      if (!IsWordCharacter(message[offset - 1]) && !IsWordCharacter(message[offset + text.size()]))
        return true;
    }
    return false;
  };
  std::vector<std::string> origins;
  for (const Setting& setting : settings) {
    if (mentions("--" + setting.flag) || std::ranges::any_of(setting.values, mentions)) {
      origins.push_back(absl::StrCat("--", setting.flag, " is from ", setting.origin));
    }
  }
  if (origins.empty()) return failure;
  return WithMessage(failure,
                     absl::StrCat(failure.message(), " (", absl::StrJoin(origins, "; "), ")"));
}

}  // namespace fieldstone::cli
