#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fieldstone/v1/collection.pb.h"
#include "tools/cli/command.h"

namespace fieldstone::cli {

// Parses NAME:TYPE. The type "none" gives ATTRIBUTE_TYPE_UNSPECIFIED, which is invalid in a schema.
absl::StatusOr<v1::Attribute> ParseAttribute(const std::string& text);

// Return strings such as "title, body" and "year:number, tag:keyword".
std::string FormatFieldNames(const v1::Schema& schema);
std::string FormatAttributeNames(const v1::Schema& schema);

// The flags that define or modify a schema.
class SchemaFlags {
 public:
  void DeclareFlags(Command& command);

  // Applies the flags that were given to `schema`. Returns a usage error if the result is invalid.
  absl::Status ApplyTo(v1::Schema& schema) const;

 private:
  std::string fields_;
  std::string language_;
  std::string stop_words_;
  std::vector<v1::Attribute> attributes_;
};

}  // namespace fieldstone::cli
