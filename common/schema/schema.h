#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/schema/attribute.h"
#include "common/text/language.h"

namespace fieldstone {

namespace v1 {
class Schema;
}

inline constexpr int kMaxAttributes = 32;

// The searched fields of a collection, their language, and its attributes. Immutable.
class Schema {
 public:
  // Title, summary, headings and body, in English.
  static Schema Standard();

  // Fills in defaults. Returns INVALID_ARGUMENT, naming the rule, if `proto` violates one.
  static absl::StatusOr<Schema> FromProto(const v1::Schema& proto);
  v1::Schema ToProto() const;

  // 1 to kMaxTextFields names. A field's number is its index in this list.
  const std::vector<std::string>& fields() const { return fields_; }
  int field_count() const { return static_cast<int>(fields_.size()); }
  const Language& language() const { return language_; }

  // Returns the number of the text field `name`, ignoring case.
  std::optional<int> FindField(std::string_view name) const;

  // The field that the title rules apply to.
  std::optional<int> title_field() const { return title_field_; }

  // At most kMaxAttributes. An attribute's number is its index in this list.
  const std::vector<Attribute>& attributes() const { return attributes_; }
  // Returns the number of the attribute `name`, ignoring case.
  std::optional<int> FindAttribute(std::string_view name) const;

  // Whether the attribute `name` exists and has `type`.
  bool HasAttribute(std::string_view name, AttributeType type) const;

  bool operator==(const Schema&) const = default;

 private:
  Schema(std::vector<std::string> fields, Language language, std::vector<Attribute> attributes);

  std::vector<std::string> fields_;
  Language language_;
  std::vector<Attribute> attributes_;
  std::optional<int> title_field_;
};

}  // namespace fieldstone
