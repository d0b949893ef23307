#include "common/schema/document_json.h"

#include <simdjson.h>

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/json_object.h"
#include "common/base/json_text.h"
#include "common/base/status_macros.h"
#include "common/schema/document.h"

namespace fieldstone {

absl::StatusOr<std::string> MergePatch(std::string_view json, std::string_view patch,
                                       const Schema& schema) {
  return ApplyMergePatch(TrimToOpeningBrace(json), patch, [&schema](std::string_view key) {
    return IsIdKey(key) || schema.FindField(key) || schema.FindAttribute(key);
  });
}

absl::StatusOr<std::string> ToJsonLine(std::string_view json, std::string_view id) {
  ASSIGN_OR_RETURN(const std::vector<JsonMemberView> members, SplitJsonObject(json));
  std::string line(TrimToOpeningBrace(json));
  // Inside a string these characters are escaped, so here they are only whitespace.
  std::erase_if(line, [](char c) { return c == '\n' || c == '\r'; });
  if (std::ranges::any_of(members, IsIdKey, &JsonMemberView::key)) return line;
  if (!simdjson::validate_utf8(id)) return absl::InvalidArgumentError("the id is not UTF-8");
  return line.insert(1, absl::StrCat(R"("id":)", ToJsonString(id), members.empty() ? "" : ","));
}

absl::Status ReadStruct(std::string_view json, google::protobuf::Struct& object,
                        const Schema* schema) {
  const auto is_integer = [schema](std::string_view key) {
    return schema != nullptr && schema->HasAttribute(key, AttributeType::kInteger);
  };
  return ParseJsonStruct(json, is_integer, object);
}

}  // namespace fieldstone
