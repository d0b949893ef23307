#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/limits.h"
#include "common/schema/schema.h"

namespace fieldstone {

// The id, text fields and attributes of a JSON document under a schema.
struct ParsedDocument {
  // Empty if there is no "id" key. A numeric id is its digits.
  std::string_view id;
  // The values of each text field, by field number.
  std::array<std::vector<std::string_view>, kMaxTextFields> fields;
  // Pairs of attribute number and sortable value, in ascending order of attribute number.
  std::vector<std::pair<int, std::string>> attributes;
  // Whether any key names a text field, even with a null or empty value.
  bool has_text_field = false;
  // The keys that are only stored.
  std::vector<std::string_view> other_keys;
};

// Whether `key` is "id", ignoring case.
bool IsIdKey(std::string_view key);

// Returns INVALID_ARGUMENT, with the cause, unless `id` is 1 to kMaxIdBytes of UTF-8.
absl::Status ValidateId(std::string_view id);

// Returns the id of `json` if a valid one can be read, and otherwise an empty string. For reporting
// a rejected document.
std::string FindId(std::string_view json);

// Parses and validates documents, reusing its buffers. Not thread-safe.
class DocumentParser {
 public:
  explicit DocumentParser(Schema schema);
  ~DocumentParser();

  // Validates all of `json`, or returns INVALID_ARGUMENT with the cause. The result and its views
  // are valid until the next call.
  //
  // Keys match "id", the text fields and the attributes case-insensitively; if the exact key is
  // present, another variant is only stored. Every accepted document also fits a
  // google.protobuf.Struct, so a duplicate key in any object and a number outside the range of a
  // double are rejected.
  absl::StatusOr<const ParsedDocument*> Parse(std::string_view json);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace fieldstone
