#include "indexer/formats/front_matter.h"

#include <toml++/toml.h>

#include <algorithm>
#include <initializer_list>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/config/yaml_tree.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {
namespace {

// `line` counts from the opening fence.
absl::Status MakeSyntaxError(const char* language, size_t line, std::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat("its front matter is not valid ", language,
                                                 ", at line ", line + 1, ": ", std::string(cause)));
}

absl::Status MakeTooLargeError() {
  return absl::InvalidArgumentError(absl::StrCat("its front matter is larger than the limit of ",
                                                 kMaxFrontMatterBytes >> 10,
                                                 " KiB, as written or with its aliases expanded"));
}

absl::Status MakeTooDeepError() {
  return absl::InvalidArgumentError(
      absl::StrCat("its front matter nests more than ", kMaxDocumentDepth, " deep"));
}

// Accepts only numbers that JSON spells the same way, so that "007" and "1e3" stay strings.
bool IsDecimal(absl::string_view text) {
  constexpr size_t kMaxDigits = 30;
  if (!text.empty() && text[0] == '-') text.remove_prefix(1);
  const auto is_digits = [](absl::string_view part) {
    return !part.empty() && std::ranges::all_of(part, absl::ascii_isdigit);
  };
  const absl::string_view integer_part = text.substr(0, text.find('.'));
  return text.size() <= kMaxDigits && is_digits(integer_part) &&
         (integer_part[0] != '0' || integer_part.size() == 1) &&
         (integer_part.size() == text.size() || is_digits(text.substr(integer_part.size() + 1)));
}

std::string YamlScalarToJson(const YamlNode& scalar) {
  // An escaped NUL ends the text.
  std::string text = scalar.text.substr(0, scalar.text.find('\0'));
  if (!scalar.is_plain) return ToJsonString(text);
  std::string lowered = ToLowerAscii(text);
  if (lowered == "true" || lowered == "false") return lowered;
  return IsDecimal(text) ? text : ToJsonString(text);
}

// The keys of a map are sorted. A key that is not a string becomes the string of its JSON text.
std::string YamlNodeToJson(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::kNull) return "null";
  if (node.kind == YamlNode::Kind::kScalar) return YamlScalarToJson(node);
  std::vector<std::string> values;
  values.reserve(node.children.size());
  for (const YamlNode& child : node.children) values.push_back(YamlNodeToJson(child));
  if (node.kind == YamlNode::Kind::kSequence) return "[" + absl::StrJoin(values, ",") + "]";

  std::map<std::string, std::string> members;  // The last of duplicate keys wins.
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string key = YamlNodeToJson(node.keys[i]);
    members[key.starts_with('"') ? key : ToJsonString(key)] = std::move(values[i]);
  }
  return "{" + absl::StrJoin(members, ",", absl::PairFormatter(":")) + "}";
}

absl::StatusOr<std::string> YamlToJson(std::string_view yaml) {
  const std::variant<YamlNode, YamlError> result =
      LoadYaml(yaml, {.max_depth = kMaxDocumentDepth,
                      .max_alias_bytes = kMaxFrontMatterBytes,
                      .is_strict = false});
  if (const YamlNode* root = std::get_if<YamlNode>(&result)) {
    // An empty block is front matter without keys, whereas an explicit null is prose.
    const bool is_empty = root->kind == YamlNode::Kind::kNull && !root->is_plain;
    return is_empty ? "{}" : YamlNodeToJson(*root);
  }
  const auto& error = std::get<YamlError>(result);
  if (error.kind == YamlError::Kind::kTooDeep) return MakeTooDeepError();
  if (error.kind == YamlError::Kind::kAliasLimit) return MakeTooLargeError();
  return MakeSyntaxError("YAML", error.line, error.message);
}

// A stored document is one line.
std::string RemoveLineBreaks(std::string json) {
  std::erase(json, '\n');
  return json;
}

absl::StatusOr<std::string> TomlToJson(std::string_view text) {
  // The library bounds brackets, but recurses without limit over the parts of a dotted key.
  constexpr int kMaxDotsInLine = 1000;
  for (const absl::string_view line : absl::StrSplit(std::string(text), '\n')) {
    if (std::ranges::count(line, '.') > kMaxDotsInLine) return MakeTooDeepError();
  }
  std::ostringstream json;
  try {
    const toml::table table = toml::parse(text);
    json << toml::json_formatter(table, toml::format_flags::quote_infinities_and_nans |
                                            toml::format_flags::allow_unicode_strings);
  } catch (const toml::parse_error& error) {
    return MakeSyntaxError("TOML", error.source().begin.line, error.description());
  }
  return RemoveLineBreaks(json.str());
}

// Removes the first line of `text`, and returns it trimmed at its end.
std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line.substr(0, line.find_last_not_of(" \t") + 1);
}

// Removes from `text` its lines up to the first that is one of `fences`, and returns those before
// that one. Returns nothing if there is no such line.
std::optional<std::string_view> TakeUntilFence(std::string_view& text,
                                               std::initializer_list<std::string_view> fences) {
  const char* const begin = text.data();
  while (!text.empty()) {
    const std::string_view line = TakeLine(text);
    if (std::ranges::count(fences, line) > 0) return std::string_view(begin, line.data());
  }
  return std::nullopt;
}

// Removes a block of front matter from the start of `text`, and returns it as JSON. Returns an
// empty string, and leaves `text` at any offset, if there is none.
absl::StatusOr<std::string> TakeAsJson(std::string_view& text) {
  const std::string_view fence = TakeLine(text);
  // A "---" before a blank line is a horizontal rule, unless a key follows.
  if (std::string_view next = text; fence == "---" && TakeLine(next).empty() &&
                                    TakeLine(next).find(": ") == std::string_view::npos) {
    return "";
  }
  const bool is_yaml = fence == "---" || fence == "---yaml";
  const bool is_toml = fence == "+++" || fence == "---toml";
  std::optional<std::string_view> block;
  if (is_yaml) {
    block = TakeUntilFence(text, {"---", "..."});
  } else if (is_toml || fence == "---json") {
    block = TakeUntilFence(text, {fence.substr(0, 3)});
  } else if (fence == "{") {
    block = TakeUntilFence(text, {"}"});
  }
  if (!block) return "";
  if (block->size() > kMaxFrontMatterBytes) return MakeTooLargeError();
  if (is_yaml) return YamlToJson(*block);
  if (is_toml) return TomlToJson(*block);
  return RemoveLineBreaks(fence == "{" ? "{" + std::string(*block) + "}" : std::string(*block));
}

}  // namespace

absl::StatusOr<JsonObject> TakeFrontMatter(std::string_view& page) {
  std::string_view rest = page.substr(std::min(page.find_first_not_of('\n'), page.size()));
  ASSIGN_OR_RETURN(const std::string json, TakeAsJson(rest));
  std::optional<JsonObject> keys = JsonObject::Parse(json);
  if (!keys) return JsonObject();  // No front matter, or prose between two horizontal rules.
  page = rest;
  return *std::move(keys);
}

}  // namespace fieldstone::indexer
