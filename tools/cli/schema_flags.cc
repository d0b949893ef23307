#include "tools/cli/schema_flags.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status_macros.h"
#include "common/schema/schema.h"
#include "indexer/formats/word_lists.h"
#include "tools/cli/flag_values.h"

namespace fieldstone::cli {
namespace {

constexpr char kTypePrefix[] = "ATTRIBUTE_TYPE_";

// Fields and attributes match keys in any letter case, so "Title" can only mean "title".
std::string NormalizeKeyName(absl::string_view name) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(name));
}

}  // namespace

absl::StatusOr<v1::Attribute> ParseAttribute(const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits(':', 1));
  const std::string type_name = NormalizeKeyName(parts.second);
  v1::AttributeType type = v1::ATTRIBUTE_TYPE_UNSPECIFIED;
  if (type_name != "none" &&
      (!v1::AttributeType_Parse(kTypePrefix + absl::AsciiStrToUpper(type_name), &type) ||
       type == v1::ATTRIBUTE_TYPE_UNSPECIFIED)) {
    return absl::InvalidArgumentError(
        "give NAME:TYPE, where TYPE is keyword, number, integer, boolean or time");
  }
  v1::Attribute attribute;
  attribute.set_name(NormalizeKeyName(parts.first));
  attribute.set_type(type);
  return attribute;
}

std::string FormatFieldNames(const v1::Schema& schema) {
  return absl::StrJoin(schema.text_fields(), ", ",
                       [](std::string* out, const v1::TextField& field) { *out += field.name(); });
}

std::string FormatAttributeNames(const v1::Schema& schema) {
  return absl::StrJoin(
      schema.attributes(), ", ", [](std::string* out, const v1::Attribute& attribute) {
        absl::StrAppend(out, attribute.name(), ":",
                        NormalizeKeyName(absl::StripPrefix(v1::AttributeType_Name(attribute.type()),
                                                           kTypePrefix)));
      });
}

void SchemaFlags::DeclareFlags(Command& command) {
  command.AddOption("--fields", "A,B,C", BindText(fields_),
                    "The 1 to 8 keys to search (initially\ntitle,summary,headings,body)");
  command.AddOption("--language", "NAME", BindText(language_),
                    "Stemming and stop words: a Snowball language, or none\n(initially english)");
  command.AddOption("--stop-words", "FILE", BindPath(stop_words_),
                    "Replace the language's stop words; or none, or default");
  command.AddRepeatedOption(
      "--attribute", "NAME:TYPE",
      [this](const std::string& text) -> absl::Status {
        ASSIGN_OR_RETURN(const v1::Attribute attribute, ParseAttribute(text));
        const auto earlier = std::ranges::find(attributes_, attribute.name(), &v1::Attribute::name);
        if (earlier != attributes_.end() && earlier->type() != attribute.type()) {
          return absl::InvalidArgumentError(absl::StrCat(
              "the attribute '", attribute.name(), "' is given twice, with two types: remove one"));
        }
        attributes_.push_back(attribute);
        return absl::OkStatus();
      },
      "A key to filter, count and sort by: keyword, number,\ninteger, boolean or time; none "
      "removes it");
}

absl::Status SchemaFlags::ApplyTo(v1::Schema& schema) const {
  if (!language_.empty()) schema.set_language(language_);
  if (!fields_.empty()) schema.clear_text_fields();
  for (const std::string& field : SplitList(fields_)) {
    schema.add_text_fields()->set_name(NormalizeKeyName(field));
  }
  if (stop_words_ == "default") {
    schema.clear_stop_words();
  } else if (stop_words_ == "none") {
    schema.mutable_stop_words()->Clear();
  } else if (!stop_words_.empty()) {
    ASSIGN_OR_RETURN(*schema.mutable_stop_words(), indexer::ReadStopWords(stop_words_));
  }
  auto& attributes = *schema.mutable_attributes();
  for (const v1::Attribute& attribute : attributes_) {
    const auto same = [&](const v1::Attribute& other) { return other.name() == attribute.name(); };
    attributes.erase(std::remove_if(attributes.begin(), attributes.end(), same), attributes.end());
    if (attribute.type() != v1::ATTRIBUTE_TYPE_UNSPECIFIED) *attributes.Add() = attribute;
  }
  const absl::Status valid = Schema::FromProto(schema).status();
  return valid.ok() ? valid : UsageError(std::string(valid.message()));
}

}  // namespace fieldstone::cli
