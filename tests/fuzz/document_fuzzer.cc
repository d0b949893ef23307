// Parses any bytes as a document. What is accepted must be JSON to protobuf too, with the same
// text.

#include "common/schema/document.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "tests/fuzz/fuzz_target.h"

namespace fieldstone::fuzz {

std::vector<std::string> MakeSeeds() {
  return {R"({"id": "a", "title": "Dry stone", "body": ["one", "two \u00e9\n\ud83d\ude00"]})",
          R"({"ID": 12, "Title": null, "title": "", "summary": 1.5e3, "headings": [[], true]})",
          R"({"id": -1, "other": {"a": [1, -0.0, 1e308, 18446744073709551616, {"b": false}]}})",
          R"({"a": 1, "\u0061": 2})",
          "{\"body\": \"\xff\"} x",
          "{\"a\":" + std::string(kMaxDocumentDepth - 1, '[') +
              std::string(kMaxDocumentDepth - 1, ']') + "}"};
}

void Run(std::string_view input) {
  static const Schema kSchema = Schema::Standard();
  static DocumentParser parser(kSchema);
  const absl::StatusOr<const ParsedDocument*> parsed = parser.Parse(input);
  if (!parsed.ok()) {
    Require(absl::IsInvalidArgument(parsed.status()));
    return;
  }
  const ParsedDocument& document = **parsed;
  Require(document.id.empty() || ValidateId(document.id).ok());

  google::protobuf::Struct object;
  Require(google::protobuf::util::JsonStringToMessage(std::string(input), &object).ok());
  for (int field = 0; field < kSchema.field_count(); ++field) {
    const auto found = object.fields().find(kSchema.fields()[field]);
    if (found == object.fields().end() || !found->second.has_string_value()) continue;
    Require(document.has_text_field);
    const std::string& text = found->second.string_value();
    Require(text.empty() || document.fields[field] == std::vector<std::string_view>{text});
  }
  for (const std::string_view key : document.other_keys) {
    Require(object.fields().contains(std::string(key)));
  }
}

}  // namespace fieldstone::fuzz
