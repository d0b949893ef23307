#include "common/config/yaml_tree.h"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"

namespace fieldstone {
namespace {

std::string ToText(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

// Builds a YamlNode from libyaml's events, so that YamlOptions are enforced as the input is read.
// Each method that returns a bool returns false after it has set `error_`.
class YamlLoader {
 public:
  YamlLoader(std::string_view yaml, const YamlOptions& options) : yaml_(yaml), options_(options) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(yaml.data()),
                                 yaml.size());
  }
  YamlLoader(const YamlLoader&) = delete;
  YamlLoader& operator=(const YamlLoader&) = delete;
  ~YamlLoader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  std::variant<YamlNode, YamlError> Load() {
    YamlNode root;
    if (ReadStream(root)) return root;
    return error_;
  }

 private:
  using Kind = YamlNode::Kind;

  size_t GetLine() const { return event_.start_mark.line + 1; }

  bool Fail(YamlError::Kind kind, size_t line, std::string message) {
    error_ = {.kind = kind, .line = line, .message = std::move(message)};
    return false;
  }

  bool ReadEvent() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return true;
    // An encoding error has an offset instead of a line.
    const size_t preceding_lines =
        parser_.error == YAML_READER_ERROR
            ? std::ranges::count(yaml_.substr(0, parser_.problem_offset), '\n')
            : parser_.problem_mark.line;
    return Fail(YamlError::Kind::kSyntax, preceding_lines + 1,
                absl::StrCat(absl::NullSafeStringView(parser_.problem),
                             parser_.context != nullptr ? " " : "",
                             absl::NullSafeStringView(parser_.context)));
  }

  // Advances to the next root node, or to the end of the stream.
  bool SkipToRoot() {
    do {
      if (!ReadEvent()) return false;
    } while (event_.type == YAML_STREAM_START_EVENT || event_.type == YAML_DOCUMENT_START_EVENT ||
             event_.type == YAML_DOCUMENT_END_EVENT);
    return true;
  }

  bool ReadStream(YamlNode& root) {
    if (!SkipToRoot()) return false;
    if (event_.type == YAML_STREAM_END_EVENT) return true;
    if (!ReadNode(1, root)) return false;
    if (!options_.is_strict) return true;
    return SkipToRoot() &&
           (event_.type == YAML_STREAM_END_EVENT ||
            Fail(YamlError::Kind::kStructure, GetLine(), "a second document begins"));
  }

  bool CheckDepth(size_t depth) {
    return depth <= options_.max_depth ||
           Fail(YamlError::Kind::kTooDeep, GetLine(), "this nests too deeply");
  }

  // Reads the node that begins with the current event.
  bool ReadNode(size_t depth, YamlNode& node) {
    if (!CheckDepth(depth)) return false;
    if (event_.type == YAML_ALIAS_EVENT) return ReadAlias(depth, node);
    node.line = GetLine();
    std::string anchor;
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = ToText(event_.data.scalar.anchor);
      ReadScalar(node);
    } else {
      const bool is_map = event_.type == YAML_MAPPING_START_EVENT;
      anchor =
          ToText(is_map ? event_.data.mapping_start.anchor : event_.data.sequence_start.anchor);
      node.kind = is_map ? Kind::kMap : Kind::kSequence;
      if (!ReadChildren(depth + 1, node)) return false;
    }
    if (!anchor.empty() && options_.max_alias_bytes > 0) anchored_nodes_[anchor] = node;
    return true;
  }

  void ReadScalar(YamlNode& node) const {
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    node.is_plain = scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (node.is_plain && (text.empty() || text == "~" || text == "null")) return;
    node.kind = Kind::kScalar;
    node.text = text;
  }

  bool ReadChildren(size_t depth, YamlNode& parent) {
    std::set<std::string> seen_keys;
    while (ReadEvent()) {
      if (event_.type == YAML_MAPPING_END_EVENT || event_.type == YAML_SEQUENCE_END_EVENT)
        return true;
      if (parent.kind == Kind::kSequence) {
        if (!ReadNode(depth, parent.children.emplace_back())) return false;
        continue;
      }
      YamlNode& key = parent.keys.emplace_back();
      YamlNode& value = parent.children.emplace_back();
      if (!ReadNode(depth, key) || (options_.is_strict && !CheckKey(key, seen_keys)) ||
          !ReadEvent() || !ReadNode(depth, value)) {
        return false;
      }
      value.key = key.text;
      value.line = key.line;
    }
    return false;
  }

  bool CheckKey(const YamlNode& key, std::set<std::string>& seen_keys) {
    if (key.kind != Kind::kScalar)
      return Fail(YamlError::Kind::kStructure, key.line, "a key must be plain text");
    return seen_keys.insert(key.text).second ||
           Fail(YamlError::Kind::kStructure, key.line, "this key is given twice");
  }

  bool ReadAlias(size_t depth, YamlNode& node) {
    if (options_.max_alias_bytes == 0)
      return Fail(YamlError::Kind::kAliasLimit, GetLine(), "YAML's aliases are not supported");
    const auto found = anchored_nodes_.find(ToText(event_.data.alias.anchor));
    if (found == anchored_nodes_.end())
      return Fail(YamlError::Kind::kSyntax, GetLine(), "an alias has no anchor");
    if (!ChargeExpansion(depth, found->second)) return false;
    node = found->second;
    node.line = GetLine();
    return true;
  }

  // Checks a copy of `node` at `depth` against both limits.
  bool ChargeExpansion(size_t depth, const YamlNode& node) {
    constexpr size_t kDelimiterBytes = 2;
    alias_bytes_ += node.text.size() + kDelimiterBytes;
    if (alias_bytes_ > options_.max_alias_bytes) {
      return Fail(YamlError::Kind::kAliasLimit, GetLine(),
                  absl::StrCat("aliases expand to more than ", options_.max_alias_bytes, " bytes"));
    }
    const auto charge = [&](const YamlNode& child) { return ChargeExpansion(depth + 1, child); };
    return CheckDepth(depth) && std::ranges::all_of(node.keys, charge) &&
           std::ranges::all_of(node.children, charge);
  }

  const std::string_view yaml_;
  const YamlOptions options_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  YamlError error_{};
  std::map<std::string, YamlNode> anchored_nodes_;
  size_t alias_bytes_ = 0;
};

}  // namespace

std::variant<YamlNode, YamlError> LoadYaml(std::string_view yaml, const YamlOptions& options) {
  return YamlLoader(yaml.empty() ? "" : yaml, options).Load();  // libyaml rejects a null pointer.
}

absl::StatusOr<YamlNode> YamlNode::Parse(std::string_view yaml) {
  std::variant<YamlNode, YamlError> result = LoadYaml(yaml, {});
  const YamlError* const error = std::get_if<YamlError>(&result);
  if (error == nullptr) return std::get<YamlNode>(std::move(result));
  const char* const prefix =
      error->kind == YamlError::Kind::kSyntax ? "this is not valid YAML: " : "";
  return YamlNode{.line = error->line}.MakeError(prefix + error->message);
}

absl::Status YamlNode::MakeError(const std::string& rule) const {
  return absl::InvalidArgumentError(absl::StrCat("line ", line, ": ", rule));
}

}  // namespace fieldstone
