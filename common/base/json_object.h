#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace google::protobuf {
class Struct;
template <typename Element>
class RepeatedPtrField;
}  // namespace google::protobuf

// Reads and edits JSON objects, without a schema. Values stay JSON text, so no number loses a
// digit, and members keep their order. Nested values are not validated, except by
// ParseJsonStruct().
//
// Each function that returns a status fails with INVALID_ARGUMENT if its input is not an object.
namespace fieldstone {

// A mutable JSON object. A key is looked up by exact match first, then case-insensitively.
class JsonObject {
 public:
  struct Member {
    bool operator==(const Member&) const = default;

    std::string key;    // Unescaped.
    std::string value;  // JSON text.
  };

  // Returns nullopt unless `json` is exactly one object.
  static std::optional<JsonObject> Parse(std::string_view json);

  const std::vector<Member>& members() const { return members_; }

  // Returns the value of `key`, or null. The pointer is valid until the object changes.
  const std::string* Find(std::string_view key) const;
  // Like Find(), but the `path` "a.b" also matches the key "b" of the object at "a".
  std::optional<std::string> FindNested(std::string_view path) const;
  // Returns the first of ParseJsonScalars() of the value of `key`, or an empty string.
  std::string GetText(std::string_view key) const;

  // Removes `key` and returns its value.
  std::optional<std::string> Take(std::string_view key);
  // These add a last or a first member, without checking for a duplicate key.
  void Add(std::string key, std::string value);
  void Prepend(std::string key, std::string value);

  // Serializes the object with no whitespace between members, escaping the keys again.
  std::string ToJson() const;

 private:
  std::vector<Member>::const_iterator FindMember(std::string_view key) const;

  std::vector<Member> members_;
};

// These return the JSON text of a string, and of an array of strings.
std::string ToJsonString(std::string_view text);
std::string ToJsonStringArray(std::span<const std::string> texts);

// Returns the text of `json` if it is a string, a number or a boolean. For an array, returns that
// of each such element.
std::vector<std::string> ParseJsonScalars(std::string_view json);

// One member of an object, as it is written in the source text.
struct JsonMemberView {
  std::string key;  // Unescaped.
  // From the key's opening quote up to the value.
  std::string_view prefix;
  std::string_view value;
};

// Returns the top-level members of `json`. Their views point into `json`.
absl::StatusOr<std::vector<JsonMemberView>> SplitJsonObject(std::string_view json);

// Returns `json` with only the top-level members whose keys are in `keys`, ignoring case. They are
// copied byte for byte.
absl::StatusOr<std::string> SelectKeys(std::string_view json,
                                       const google::protobuf::RepeatedPtrField<std::string>& keys);

// Selects top-level keys of an object.
using JsonKeyPredicate = absl::FunctionRef<bool(std::string_view key)>;

// Applies a JSON merge patch (RFC 7396) to `json`, which counts as an empty object unless it starts
// with a brace. Members that `patch` does not change are copied byte for byte. A top-level key for
// which `ignores_case` is true matches in any case, unless `json` has the exact key.
absl::StatusOr<std::string> ApplyMergePatch(std::string_view json, std::string_view patch,
                                            JsonKeyPredicate ignores_case);

// Replaces `object` with `json`, whose numbers become doubles. An integer that a double would round
// becomes a string, as does every number from 2^53 on under a key for which `is_integer` is true.
// Also fails for a malformed value or a duplicate key.
absl::Status ParseJsonStruct(std::string_view json, JsonKeyPredicate is_integer,
                             google::protobuf::Struct& object);

}  // namespace fieldstone
