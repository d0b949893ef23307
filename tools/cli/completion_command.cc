#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "tools/cli/command_spec.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

using Flag = CommandSpec::Flag;

bool TakesPaths(const CommandSpec& command) {
  return std::ranges::any_of(std::vector{"FILE", "PATH", "DEST", "SOURCE"}, [&](const char* word) {
    return absl::StrContains(command.usage, word);
  });
}

std::string JoinLines(const std::string& text) { return absl::StrReplaceAll(text, {{"\n", " "}}); }

// Concatenates the output of `render` for `command` and each of its descendants.
std::string RenderRecursively(const CommandSpec& command,
                              std::string (*render)(const CommandSpec&)) {
  std::string text = render(command);
  for (const CommandSpec& child : command.children) text += RenderRecursively(child, render);
  return text;
}

std::string JoinNames(const std::vector<CommandSpec>& commands) {
  return absl::StrJoin(commands, " ",
                       [](std::string* out, const CommandSpec& command) { *out += command.name; });
}

std::string RenderBashCase(const CommandSpec& command) {
  std::string flags;
  std::string value_flags;
  for (const Flag& flag : command.flags) {
    absl::StrAppend(&flags, " --", flag.name);
    if (flag.is_switch()) continue;
    const char* const kind = flag.takes_file()        ? "file"
                             : flag.takes_directory() ? "directory"
                                                      : "text";
    absl::StrAppend(&value_flags, " --", flag.name, "=", kind);
  }
  return absl::StrCat("    '", command.path, "')\n      commands='", JoinNames(command.children),
                      "' operands=", TakesPaths(command) ? "file" : "text", "\n      flags='",
                      flags, "'\n      valued='", value_flags, " ' ;;\n");
}

std::string RenderBashScript(const CommandSpec& program) {
  return absl::StrCat("_fieldstone_describe() {\n  case $1 in\n",
                      RenderRecursively(program, RenderBashCase),
                      R"sh(  esac
}

_fieldstone() {
  local commands operands flags valued path='' word kind current=$2 previous=$3
  _fieldstone_describe ''
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $word == -- ]]; then
      flags='' valued=''
    elif [[ -n $word && " $commands " == *" $word "* ]]; then
      path=${path:+$path }$word
      _fieldstone_describe "$path"
    fi
  done
  # Bash makes three words of --flag=value.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

  COMPREPLY=()
  if [[ $valued == *" $previous="* ]]; then
    kind=${valued#*" $previous="}
  elif [[ $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$current")
  elif [[ -n $commands ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current")
  else
    kind=$operands
  fi
  case ${kind-} in
    file*) compopt -o default ;;
    directory*) compopt -o dirnames ;;
  esac
}

complete -F _fieldstone fieldstone
)sh");
}

std::string QuoteForZsh(const std::string& text) {
  return absl::StrCat("'", absl::StrReplaceAll(JoinLines(text), {{"'", "'\\''"}}), "'");
}

std::string GetZshFunctionName(const CommandSpec& command) {
  return absl::StrCat("_fieldstone", command.path.empty() ? "" : "_",
                      absl::StrReplaceAll(command.path, {{" ", "_"}}));
}

std::string RenderZshFlagSpec(const Flag& flag) {
  const auto escaped = [](const std::string& text) {
    return absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
  };
  std::string text =
      absl::StrCat(flag.repeats ? "*--" : "--", flag.name, "[", escaped(flag.help), "]");
  if (!flag.is_switch()) {
    const char* const action = flag.takes_file()        ? "_files"
                               : flag.takes_directory() ? "_files -/"
                                                        : " ";
    absl::StrAppend(&text, ":", escaped(flag.placeholder), ":", action);
  }
  return QuoteForZsh(text);
}

std::string RenderZshFunction(const CommandSpec& command) {
  const std::string name = GetZshFunctionName(command);
  std::string text = name + "() {\n";
  if (!command.children.empty()) {
    text += "  local -a verbs=(\n";
    for (const CommandSpec& child : command.children) {
      absl::StrAppend(&text, "    ", QuoteForZsh(child.name + ":" + child.summary), "\n");
    }
    absl::StrAppend(&text, "  )\n  if ((CURRENT > 2)); then\n    shift words\n    ((CURRENT--))\n",
                    "    _call_function - ", name, "_$words[1]\n    return\n  fi\n");
  }
  text += "  _arguments -S";
  for (const Flag& flag : command.flags)
    absl::StrAppend(&text, " \\\n    ", RenderZshFlagSpec(flag));
  const char* const operands = !command.children.empty() ? "1:command:{_describe command verbs}"
                               : TakesPaths(command)     ? "*:file:_files"
                                                         : "*:argument:()";
  return absl::StrCat(text, " \\\n    '", operands, "'\n}\n\n");
}

std::string RenderZshScript(const CommandSpec& program) {
  return absl::StrCat("#compdef fieldstone\n\n", RenderRecursively(program, RenderZshFunction),
                      R"sh(if [[ $funcstack[1] == _fieldstone ]]; then
  _fieldstone "$@"
else
  compdef _fieldstone fieldstone
fi
)sh");
}

std::string QuoteForFish(const std::string& text) {
  return absl::StrCat("'", absl::StrReplaceAll(JoinLines(text), {{"\\", "\\\\"}, {"'", "\\'"}}),
                      "'");
}

std::string RenderFishRules(const CommandSpec& command) {
  const std::string rule = absl::StrCat(
      "complete -c fieldstone -n '",
      command.children.empty() ? "__fieldstone_in " : "__fieldstone_at ", command.path, "'");
  std::string text = TakesPaths(command) ? rule + " -F\n" : "";
  for (const CommandSpec& child : command.children) {
    absl::StrAppend(&text, rule, " -a ", child.name, " -d ", QuoteForFish(child.summary), "\n");
  }
  for (const Flag& flag : command.flags) {
    const char* const value = flag.is_switch()         ? ""
                              : flag.takes_file()      ? " -r -F"
                              : flag.takes_directory() ? " -x -a '(__fish_complete_directories)'"
                                                       : " -x";
    absl::StrAppend(&text, rule, " -l ", flag.name, value, " -d ", QuoteForFish(flag.help), "\n");
  }
  return text;
}

std::string RenderFishScript(const CommandSpec& program) {
  return absl::StrCat(R"sh(function __fieldstone_at
    set -l words (commandline -opc)
    test "$words[2..]" = "$argv"
end

function __fieldstone_in
    set -l words (commandline -opc)
    string match -q -- "$argv *" "$words[2..] "
end

complete -c fieldstone -f
)sh",
                      RenderRecursively(program, RenderFishRules));
}

class CompletionCommand : public IntrospectingHandler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Print the script that completes commands and flags in a shell",
                           R"(Examples:
  source <(fieldstone completion bash)    in ~/.bashrc
  source <(fieldstone completion zsh)     in ~/.zshrc, after compinit
  fieldstone completion fish | source     in ~/.config/fish/config.fish)");
    command.AddOperands("bash|zsh|fish", shells_);
  }

  absl::Status Run() override {
    const std::string shell = shells_.size() == 1 ? shells_[0] : "";
    const auto render = shell == "bash"   ? RenderBashScript
                        : shell == "zsh"  ? RenderZshScript
                        : shell == "fish" ? RenderFishScript
                                          : nullptr;
    if (render == nullptr) return UsageError("give one shell: bash, zsh or fish");
    Print(render(program));
    return absl::OkStatus();
  }

 private:
  std::vector<std::string> shells_;
};

}  // namespace

void AddCompletionCommand(Command& program) {
  program.AddSubcommand("completion", std::make_unique<CompletionCommand>());
}

}  // namespace fieldstone::cli
