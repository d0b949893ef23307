#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Loads small YAML documents with libyaml: cluster files, configuration files and front matter.
// yaml-cpp would misread some of them, such as `[why?]`, `Null` and an unterminated quote.
// Time and memory are linear in the input's size plus `max_alias_bytes`; callers limit the size.
namespace fieldstone {

// A node of a YAML document. Scalars keep their text, whatever type YAML would resolve them to.
struct YamlNode {
  // kNull is a plain scalar that is empty, "~" or "null". Its `text` is empty.
  enum class Kind : uint8_t { kNull, kScalar, kSequence, kMap };

  // Loads `yaml` with the default YamlOptions. Errors have the form of MakeError(), and quote
  // nothing from `yaml`.
  static absl::StatusOr<YamlNode> Parse(std::string_view yaml);

  // Returns INVALID_ARGUMENT with the message "line 3: RULE".
  absl::Status MakeError(const std::string& rule) const;

  Kind kind = Kind::kNull;
  // Whether a scalar is neither quoted nor a block scalar, and so may denote a number or boolean.
  bool is_plain = false;
  // 1-based. For a value in a map, the line of its key.
  size_t line = 1;
  // For a value in a map, the text of its key.
  std::string key;
  std::string text;
  // The items of a sequence or the values of a map, in document order.
  std::vector<YamlNode> children;
  // For a map, keys[i] is the key node of children[i].
  std::vector<YamlNode> keys;
};

struct YamlOptions {
  // The root has depth 1. Applies after aliases are expanded.
  size_t max_depth = 8;
  // Limit on the total size of what aliases expand to, estimated as JSON. Zero rejects aliases.
  size_t max_alias_bytes = 0;
  // Whether to reject duplicate keys, keys that are not scalars, and a second document. Otherwise
  // all entries are kept, and parsing stops after the first document.
  bool is_strict = true;
};

struct YamlError {
  enum class Kind : uint8_t {
    kSyntax,
    kTooDeep,
    // Aliases exceed `max_alias_bytes`, or that is zero.
    kAliasLimit,
    // A rule of `is_strict` is broken.
    kStructure,
  };

  Kind kind;
  // 1-based.
  size_t line;
  // Never quotes the input, which may contain secrets.
  std::string message;
};

// Input without a document yields a kNull node.
std::variant<YamlNode, YamlError> LoadYaml(std::string_view yaml, const YamlOptions& options);

}  // namespace fieldstone
