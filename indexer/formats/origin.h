#pragma once

#include <optional>
#include <string>

#include "common/base/json_object.h"
#include "common/schema/origin.h"

namespace fieldstone::indexer {

// The source file of a document, which is stored under kOriginKey.
struct Origin {
  // Parses the kOriginKey of `document`, if it has one. The result is redacted.
  static std::optional<Origin> ReadFrom(const JsonObject& document);
  // Sets the kOriginKey of `document` to the redacted origin.
  void WriteTo(JsonObject& document) const;
  // Returns the stored form, in which absolute paths are hashed.
  Origin Redact() const;

  // The directory's canonical path, or the name from --source. Empty for an unnamed pipe.
  std::string source;
  // The path relative to that directory.
  std::string file;
  // The prefix of the document's id.
  std::string id_prefix;
};

}  // namespace fieldstone::indexer
