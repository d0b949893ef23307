#include "indexer/formats/origin.h"

namespace fieldstone::indexer {

std::optional<Origin> Origin::ReadFrom(const JsonObject& document) {
  const std::string* json = document.Find(kOriginKey);
  const std::optional<JsonObject> parts = json != nullptr ? JsonObject::Parse(*json) : std::nullopt;
  if (!parts) return std::nullopt;
  return Origin{parts->GetText("source"), parts->GetText("file"), parts->GetText("id_prefix")}
      .Redact();
}

void Origin::WriteTo(JsonObject& document) const {
  JsonObject parts;
  parts.Add("source", ToJsonString(RedactAbsolutePath(source)));
  parts.Add("file", ToJsonString(RedactAbsolutePath(file)));
  if (!id_prefix.empty()) parts.Add("id_prefix", ToJsonString(id_prefix));
  document.Take(kOriginKey);
  document.Add(kOriginKey, parts.ToJson());
}

Origin Origin::Redact() const {
  return {RedactAbsolutePath(source), RedactAbsolutePath(file), id_prefix};
}

}  // namespace fieldstone::indexer
