#include "tools/cli/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/status_macros.h"
#include "common/rpc/auth/secret_redaction.h"
#include "common/telemetry/log.h"
#include "tools/cli/command_spec.h"
#include "tools/cli/configuration.h"
#include "tools/cli/output.h"

namespace fieldstone::cli {
namespace {

constexpr char kUsagePayload[] = "fieldstone.cli.usage";

enum ExitStatus : uint8_t { kExitSuccess = 0, kExitFailure = 1, kExitUsageError = 2 };

std::string GetFullName(const CLI::App& app) {
  const CLI::App* parent = app.get_parent();
  return parent == nullptr ? app.get_name()
                           : absl::StrCat(GetFullName(*parent), " ", app.get_name());
}

class HelpFormatter : public CLI::Formatter {
 public:
  explicit HelpFormatter(std::string operands) : operands_(std::move(operands)) {
    column_width(28);
  }

  const std::string& operands() const { return operands_; }

  std::string make_usage(const CLI::App* app, std::string /*name*/) const override {
    return absl::StrCat("\nUsage: ", GetFullName(*app), operands_, "\n");
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_items_expected_max() == 0 ? "" : " " + option->get_type_name();
  }
  std::string make_footer(const CLI::App* app) const override {
    return app->get_footer().empty() ? "" : absl::StrCat("\n", app->get_footer(), "\n");
  }

 private:
  std::string operands_;
};

CLI::Option* RegisterOption(CLI::App& app, const std::string& flag, const std::string& placeholder,
                            ValueParser parse, const std::string& help) {
  const auto parse_each = [flag, parse = std::move(parse)](const CLI::results_t& values) {
    for (const std::string& value : values) {
      if (const absl::Status status = parse(value); !status.ok()) {
        throw CLI::ValidationError(absl::StrCat(flag, " '", value, "': ", status.message()));
      }
    }
    return true;
  };
  return app.add_option(flag, CLI::callback_t(parse_each), help)->type_name(placeholder);
}

bool LooksLikeFlag(const std::string& argument) {
  return argument.size() > 1 && argument.starts_with('-');
}

CommandSpec BuildCommandSpec(const CLI::App& app) {
  const std::string full_name = GetFullName(app);
  const size_t space = full_name.find(' ');
  CommandSpec spec{.path = space == std::string::npos ? "" : full_name.substr(space + 1),
                   .name = app.get_name(),
                   .summary = app.get_description(),
                   .usage = dynamic_cast<const HelpFormatter&>(*app.get_formatter()).operands()};
  for (const CLI::Option* option : app.get_options()) {
    spec.flags.push_back(
        {.name = option->get_single_name(),
         .placeholder = option->get_items_expected_max() == 0 ? "" : option->get_type_name(),
         .help = option->get_description(),
         .repeats = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll});
  }
  for (const CLI::App* child : app.get_subcommands({})) {
    spec.children.push_back(BuildCommandSpec(*child));
  }
  return spec;
}

std::optional<std::string> GetFlagValue(const CLI::App& subcommand, const std::string& flag) {
  const CLI::Option* const option = subcommand.get_option_no_throw("--" + flag);
  if (option == nullptr || option->results().empty()) return std::nullopt;
  return option->results().back();
}

// CLI11 would keep the last value of a single-valued flag.
absl::Status CheckRepeatedFlags(const CLI::App& subcommand) {
  for (const CLI::Option* option : subcommand.get_options()) {
    if (option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll) continue;
    const CLI::results_t& values = option->results();
    const auto first = std::ranges::adjacent_find(values, std::not_equal_to());
    if (first == values.end()) continue;
    return UsageError(absl::StrCat("--", option->get_single_name(), " is given twice, as '",
                                   first[0], "' and '", first[1],
                                   "', but takes one value: remove one"));
  }
  return absl::OkStatus();
}

// Returns whether `subcommand` is a server configured to log JSON. Works after a parse error too.
bool IsJsonLogging(const CLI::App& subcommand) {
  const std::string flag = "log-format";
  if (subcommand.get_option_no_throw("--" + flag) == nullptr) return false;
  const std::optional<std::string> given = GetFlagValue(subcommand, flag);
  return (given ? *given : PeekSetting(flag, GetFlagValue(subcommand, kConfigFlag))) == "json";
}

void PrintDiagnostic(const CLI::App& subcommand, telemetry::LogLevel level,
                     const std::string& message) {
  const std::string redacted = auth::RedactSecrets(message);
  if (IsJsonLogging(subcommand)) {
    telemetry::SetLogFormat(telemetry::LogFormat::kJson);
    telemetry::Log(level, redacted, {});
  } else {
    PrintWarning(redacted);
  }
}

// Applies the settings from the environment and the configuration file to the parsed `subcommand`,
// and returns them. CLI11's own support reports no line numbers, and cannot let one flag override a
// different one.
absl::StatusOr<std::vector<Setting>> ApplySettings(CLI::App& subcommand,
                                                   const CommandSpec& program) {
  std::set<std::string> explicit_flags;
  for (const CLI::Option* option : subcommand.parse_order())
    explicit_flags.insert(option->get_single_name());
  const CommandSpec spec = BuildCommandSpec(subcommand);
  for (const std::string& warning : FindMisusedVariables(program, spec)) {
    PrintDiagnostic(subcommand, telemetry::LogLevel::kWarning, warning);
  }
  ASSIGN_OR_RETURN(
      std::vector<Setting> settings,
      LoadSettings(program, spec, explicit_flags, GetFlagValue(subcommand, kConfigFlag)));
  for (const Setting& setting : settings) {
    try {
      subcommand.get_option("--" + setting.flag)->add_result(setting.values)->run_callback();
    } catch (const CLI::ParseError& error) {
      return UsageError(absl::StrCat(setting.origin, ": ", error.what()));
    }
  }
  return settings;
}

}  // namespace

absl::Status UsageError(const std::string& message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kUsagePayload, absl::Cord());
  return status;
}

Command::Command(const std::string& name, const std::string& version)
    : Command(std::make_shared<CLI::App>("", name)) {
  app_->set_version_flag("--version", absl::StrCat(name, " ", version), "Print the version");
}

Command::Command(std::shared_ptr<CLI::App> app) : app_(std::move(app)) {
  // Operands are taken from the extras: CLI11's own would split "[a,b]" at the comma.
  app_->allow_extras()->require_subcommand(0, 1)->group("Commands");
  // Not -h, which CLI11 would also find in a query word such as -hotel.
  app_->set_help_flag("--help", "Print this help");
  app_->formatter(std::make_shared<HelpFormatter>(" COMMAND ..."));
}

Command::~Command() = default;

void Command::SetDescription(const std::string& summary, const std::string& details) {
  app_->description(summary)->footer(details);
}

Command& Command::AddGroup(const std::string& name) {
  auto app = std::make_shared<CLI::App>("", name);
  app_->add_subcommand(app);
  return *children_.emplace_back(new Command(std::move(app)));
}

void Command::AddSubcommand(const std::string& name, std::unique_ptr<Handler> handler) {
  Command& command = AddGroup(name);
  command.app_->formatter(std::make_shared<HelpFormatter>(" [OPTIONS]"));
  command.handler_ = std::move(handler);
  command.handler_->DeclareFlags(command);
  if (HasSettings(BuildCommandSpec(*command.app_))) {
    command.AddOption(
        absl::StrCat("--", kConfigFlag), "FILE",
        [](const std::string&) { return absl::OkStatus(); },
        "A YAML file of settings. FIELDSTONE_* variables\noverride it, and flags override both");
  }
}

void Command::AddSwitch(const std::string& flag, bool& value, const std::string& help) {
  app_->add_flag(flag, value, help);
}

void Command::AddOption(const std::string& flag, const std::string& placeholder, ValueParser parse,
                        const std::string& help) {
  RegisterOption(*app_, flag, placeholder, std::move(parse), help)->take_last();
}

void Command::AddRepeatedOption(const std::string& flag, const std::string& placeholder,
                                ValueParser parse, const std::string& help) {
  RegisterOption(*app_, flag, placeholder, std::move(parse), help)->take_all();
}

void Command::AddOperands(const std::string& placeholder, std::vector<std::string>& values) {
  app_->formatter(std::make_shared<HelpFormatter>(" [OPTIONS] [--] " + placeholder));
  operands_ = &values;
}

int Command::Main(std::span<const std::string> arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  std::vector<std::string> reversed(std::make_reverse_iterator(dashes), arguments.rend());
  std::ranges::replace(reversed, std::string("-h"), std::string("--help"));
  if (!reversed.empty() && reversed.back() == "help") {
    reversed.pop_back();
    reversed.insert(reversed.begin(), "--help");
  }

  absl::Status status;
  try {
    app_->parse(reversed);
    status =
        GetSelectedCommand().Run({dashes + (dashes == arguments.end() ? 0 : 1), arguments.end()});
  } catch (const CLI::CallForHelp&) {
    Print(app_->help());
  } catch (const CLI::CallForVersion& version) {
    PrintLine(version.what());
  } catch (const CLI::ArgumentMismatch& error) {
    const std::string message = error.what();  // Such as "--k: 1 required N missing".
    status = UsageError(message.substr(0, message.find(':')) + " needs a value");
  } catch (const CLI::ParseError& error) {
    status = UsageError(error.what());
  }
  status.Update(FlushOutput());
  if (status.ok()) return kExitSuccess;

  const CLI::App& subcommand = *GetSelectedCommand().app_;
  PrintDiagnostic(subcommand, telemetry::LogLevel::kError, std::string(status.message()));
  if (!status.GetPayload(kUsagePayload)) return kExitFailure;
  if (!IsJsonLogging(subcommand))
    PrintToStderr(absl::StrCat("Try `", GetFullName(subcommand), " --help`."));
  return kExitUsageError;
}

const Command& Command::GetSelectedCommand() const {
  for (const std::unique_ptr<Command>& child : children_) {
    if (child->app_->parsed()) return child->GetSelectedCommand();
  }
  return *this;
}

absl::Status Command::Run(std::span<const std::string> after_dashes) const {
  std::vector<std::string> operands = app_->remaining();
  if (!handler_) {
    const auto append_name = [](std::string* out, const std::unique_ptr<Command>& child) {
      out->append(child->app_->get_name());
    };
    return UsageError(absl::StrCat(
        operands.empty() ? "no command" : absl::StrCat("unknown command '", operands[0], "'"),
        ": give one of ", absl::StrJoin(children_, ", ", append_name)));
  }
  const CLI::App* root = app_.get();
  for (const CLI::App* parent = app_->get_parent(); parent != nullptr;
       parent = parent->get_parent()) {
    root = parent;
    if (parent->remaining_size() > 0) {
      return UsageError(absl::StrCat("unexpected '", parent->remaining()[0],
                                     "': flags and arguments go after the command's name"));
    }
  }
  if (const auto flag = std::ranges::find_if(operands, LooksLikeFlag); flag != operands.end()) {
    return UsageError(absl::StrCat("unknown flag '", *flag, "'",
                                   operands_ ? ": if it is not a flag, put -- before it" : ""));
  }
  operands.insert(operands.end(), after_dashes.begin(), after_dashes.end());
  if (operands_ != nullptr) {
    *operands_ = std::move(operands);
  } else if (!operands.empty()) {
    return UsageError(absl::StrCat("unexpected argument '", operands[0], "'"));
  }

  RETURN_IF_ERROR(CheckRepeatedFlags(*app_));
  const CommandSpec program = BuildCommandSpec(*root);
  if (auto* const handler = dynamic_cast<IntrospectingHandler*>(handler_.get()))
    handler->program = program;
  ASSIGN_OR_RETURN(const std::vector<Setting> settings, ApplySettings(*app_, program));
  return AnnotateWithOrigins(handler_->Run(), settings);
}

}  // namespace fieldstone::cli
