#include "broker/documents/document_conversion.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/excerpt.h"
#include "common/base/json_text.h"
#include "common/base/sortable_number.h"
#include "common/schema/document_json.h"

namespace fieldstone::broker {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

bool IsRepresentableInJson(const Struct& object);

// Otherwise an infinity would silently be written as a string, and a value without a kind as null.
bool IsRepresentableInJson(const Value& value) {
  switch (value.kind_case()) {
    case Value::KIND_NOT_SET:
      return false;
    case Value::kNumberValue:
      return std::isfinite(value.number_value());
    case Value::kStructValue:
      return IsRepresentableInJson(value.struct_value());
    case Value::kListValue:
      return std::ranges::all_of(value.list_value().values(),
                                 [](const Value& item) { return IsRepresentableInJson(item); });
    default:
      return true;
  }
}

bool IsRepresentableInJson(const Struct& object) {
  return std::all_of(object.fields().begin(), object.fields().end(),
                     [](const auto& field) { return IsRepresentableInJson(field.second); });
}

bool HasAmbiguousInteger(const Value& value) {
  return std::abs(value.number_value()) >= kMinAmbiguousInteger ||
         (value.has_list_value() &&
          std::ranges::any_of(value.list_value().values(), HasAmbiguousInteger));
}

}  // namespace

absl::Status CheckDocumentView(v1::DocumentView view) {
  if (v1::DocumentView_IsValid(view)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("view is ", view, ": use DOCUMENT_VIEW_FIELDS or DOCUMENT_VIEW_JSON"));
}

absl::Status FieldsToJson(const Schema& schema, v1::Document& document) {
  if (document.has_json()) return absl::OkStatus();
  if (!document.has_fields()) {
    return absl::InvalidArgumentError("the document has no content: set `fields` or `json`");
  }
  if (!IsRepresentableInJson(document.fields())) {
    return absl::InvalidArgumentError(
        "the document's `fields` hold a number that is not finite, or a value of no kind");
  }
  for (const auto& [key, value] : document.fields().fields()) {
    if (!HasAmbiguousInteger(value)) continue;
    // Adjacent integers would round to the same double.
    const bool is_id = absl::EqualsIgnoreCase(key, "id");
    if (is_id || schema.HasAttribute(key, AttributeType::kInteger) ||
        schema.HasAttribute(key, AttributeType::kKeyword)) {
      return absl::InvalidArgumentError(
          absl::StrCat(is_id ? "the id" : "the attribute " + QuoteExcerpt(key),
                       " is too large for the numbers of `fields`, and may have lost digits: write "
                       "it as a string"));
    }
  }
  std::string json;
  AppendJson(document.fields(), json);  // Sorts keys, so a retry gives the same JSON.
  document.set_json(std::move(json));
  return absl::OkStatus();
}

absl::Status JsonToFields(const Schema& schema, v1::Document& document) {
  const std::string json = std::move(*document.mutable_json());
  const absl::Status status = ReadStruct(json, *document.mutable_fields(), &schema);
  if (status.ok()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the document '", document.id(), "' does not fit a Struct (",
                   std::string(status.message()), "): ask for DOCUMENT_VIEW_JSON"));
}

}  // namespace fieldstone::broker
