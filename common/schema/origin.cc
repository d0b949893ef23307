#include "common/schema/origin.h"

#include <cstring>
#include <optional>

#include "absl/strings/str_cat.h"
#include "common/base/hash.h"
#include "common/base/json_object.h"
#include "common/base/json_text.h"
#include "common/base/status_macros.h"
#include "common/schema/document_json.h"
#include "google/protobuf/struct.pb.h"

namespace fieldstone {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

constexpr std::string_view kQuotedOriginKey = R"("_origin")";
constexpr const char* kOriginPathKeys[] = {"source", "file"};

// Returns the suffix of `json` from the first kQuotedOriginKey, or an empty view. Uses memmem(),
// since string_view::find() would stop at every quote.
std::string_view FindOriginKey(std::string_view json) {
  if (json.empty()) return {};
  const auto* const match = static_cast<const char*>(
      memmem(json.data(), json.size(), kQuotedOriginKey.data(), kQuotedOriginKey.size()));
  return match == nullptr ? std::string_view() : json.substr(match - json.data());
}

// Returns the value of the top-level origin key, or nullopt if it is missing or null.
absl::StatusOr<std::optional<Value>> ReadOriginValue(std::string_view json) {
  if (!MayHaveOrigin(json)) return std::nullopt;
  google::protobuf::RepeatedPtrField<std::string> keys;
  keys.Add(kOriginKey);
  ASSIGN_OR_RETURN(const std::string selected, SelectKeys(json, keys));
  Struct object;
  RETURN_IF_ERROR(ReadStruct(selected, object));
  const auto origin = object.fields().find(kOriginKey);
  if (origin == object.fields().end() || origin->second.has_null_value()) return std::nullopt;
  return origin->second;
}

bool IsValidOrigin(const std::optional<Value>& origin) {
  if (!origin) return false;
  const auto& parts = origin->struct_value().fields();
  for (const char* key : kOriginPathKeys) {
    if (!parts.contains(key) || !parts.at(key).has_string_value()) return false;
  }
  return true;
}

// Merges `origin` into the origin of `json`.
absl::StatusOr<std::string> PatchOrigin(std::string_view json, const Struct& origin) {
  static const Schema schema = Schema::Standard();
  std::string patch = absl::StrCat("{\"", kOriginKey, "\":");
  AppendJson(origin, patch);
  return MergePatch(json, patch + "}", schema);
}

}  // namespace

std::string RedactAbsolutePath(std::string_view name) {
  if (!name.starts_with('/')) return std::string(name);
  return absl::StrCat("path-", absl::Hex(StableHash(name), absl::kZeroPad16));
}

bool MayHaveOrigin(std::string_view json) { return !FindOriginKey(json).empty(); }

bool EndsWithOrigin(std::string_view json) {
  const size_t start = json.rfind('{');
  return start != std::string_view::npos && json.substr(0, start).ends_with(R"(,"_origin":)") &&
         json.substr(start).starts_with(R"({"source":")") &&
         json.find(R"(","file":")", start) != std::string_view::npos &&
         json.find('}', start) == json.size() - 2;
}

absl::Status RedactOrigin(std::string& json) {
  // Most documents are not parsed: no string after the key begins with a slash, plain or escaped.
  const std::string_view rest = FindOriginKey(json);
  if (rest.find("\"/") == std::string_view::npos && rest.find("\"\\") == std::string_view::npos) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::optional<Value> origin, ReadOriginValue(json));
  if (!IsValidOrigin(origin)) return absl::OkStatus();
  Struct redacted;
  for (const char* key : kOriginPathKeys) {
    const std::string& name = origin->struct_value().fields().at(key).string_value();
    if (!name.starts_with('/')) continue;
    (*redacted.mutable_fields())[key].set_string_value(RedactAbsolutePath(name));
  }
  if (redacted.fields().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(json, PatchOrigin(json, redacted));
  return absl::OkStatus();
}

absl::Status InheritOrigin(std::string_view stored, std::string& json) {
  if (!MayHaveOrigin(stored)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<Value> new_origin, ReadOriginValue(json));
  if (IsValidOrigin(new_origin)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<Value> inherited, ReadOriginValue(stored));
  if (!IsValidOrigin(inherited)) return absl::OkStatus();
  if (!new_origin) {
    ASSIGN_OR_RETURN(json, PatchOrigin(json, inherited->struct_value()));
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the key \"", kOriginKey, "\" records the source of this document for `index --sync`, and ",
      R"(needs the strings "source" and "file": omit the key to keep its stored value)"));
}

}  // namespace fieldstone
