#include "common/schema/schema.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "fieldstone/v1/collection.pb.h"

namespace fieldstone {
namespace {

constexpr size_t kMaxFieldNameBytes = 64;

bool IsFieldName(const std::string& name) {
  const auto is_allowed = [](unsigned char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_';
  };
  return !name.empty() && name.size() <= kMaxFieldNameBytes && absl::ascii_islower(name[0]) &&
         std::ranges::all_of(name, is_allowed) && name != "id";
}

constexpr std::pair<v1::AttributeType, AttributeType> kAttributeTypes[] = {
    {v1::ATTRIBUTE_TYPE_KEYWORD, AttributeType::kKeyword},
    {v1::ATTRIBUTE_TYPE_NUMBER, AttributeType::kNumber},
    {v1::ATTRIBUTE_TYPE_INTEGER, AttributeType::kInteger},
    {v1::ATTRIBUTE_TYPE_BOOLEAN, AttributeType::kBoolean},
    {v1::ATTRIBUTE_TYPE_TIME, AttributeType::kTime},
};

// Validates the names of a schema's text fields or attributes. `kind_with_article` describes one in
// errors, such as "a text field".
template <typename Keys>
absl::Status CheckNames(const Keys& keys, int max_count, absl::string_view kind_with_article) {
  const absl::string_view kind = kind_with_article.substr(kind_with_article.find(' ') + 1);
  if (keys.size() > max_count) {
    return absl::InvalidArgumentError(
        absl::StrCat("a schema has at most ", max_count, " ", kind, "s, not ", keys.size()));
  }
  for (auto key = keys.begin(); key != keys.end(); ++key) {
    const std::string& name = key->name();
    if (!IsFieldName(name)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", name, "' cannot name ", kind_with_article, ": use 1 to ", kMaxFieldNameBytes,
          " of a-z, 0-9 and _, beginning with a letter, and not 'id'"));
    }
    if (std::any_of(keys.begin(), key, [&](const auto& other) { return other.name() == name; })) {
      return absl::InvalidArgumentError(
          absl::StrCat("the schema names the ", kind, " '", name, "' twice"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Language> ReadLanguage(const v1::Schema& proto) {
  absl::StatusOr<Language> language =
      proto.language().empty() ? Language::English() : Language::FromName(proto.language());
  if (!language.ok() || !proto.has_stop_words()) return language;
  const auto& words = proto.stop_words().words();
  return language->WithStopWords({words.begin(), words.end()});
}

absl::StatusOr<std::vector<Attribute>> ReadAttributes(const v1::Schema& proto) {
  RETURN_IF_ERROR(CheckNames(proto.attributes(), kMaxAttributes, "an attribute"));
  std::vector<Attribute> attributes;
  for (const v1::Attribute& attribute : proto.attributes()) {
    const auto* const type = std::ranges::find_if(
        kAttributeTypes, [&](const auto& entry) { return entry.first == attribute.type(); });
    if (type == std::end(kAttributeTypes)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the attribute '", attribute.name(),
                       "' needs a type: keyword, number, integer, boolean or time"));
    }
    attributes.push_back({attribute.name(), type->second});
  }
  return attributes;
}

template <typename Key, typename GetName>
std::optional<int> FindName(const std::vector<Key>& keys, std::string_view name, GetName get_name) {
  for (int i = 0; i < std::ssize(keys); ++i) {
    const std::string& key_name = std::invoke(get_name, keys[i]);
    if (key_name.size() == name.size() &&
        absl::EqualsIgnoreCase(key_name, {name.data(), name.size()})) {
      return i;
    }
  }
  return std::nullopt;
}

}  // namespace

Schema::Schema(std::vector<std::string> fields, Language language,
               std::vector<Attribute> attributes)
    : fields_(std::move(fields)),
      language_(std::move(language)),
      attributes_(std::move(attributes)),
      title_field_(FindField("title")) {}

Schema Schema::Standard() {
  return {{"title", "summary", "headings", "body"}, Language::English(), {}};
}

absl::StatusOr<Schema> Schema::FromProto(const v1::Schema& proto) {
  ASSIGN_OR_RETURN(Language language, ReadLanguage(proto));
  RETURN_IF_ERROR(CheckNames(proto.text_fields(), kMaxTextFields, "a text field"));
  ASSIGN_OR_RETURN(std::vector<Attribute> attributes, ReadAttributes(proto));
  std::vector<std::string> fields;
  for (const v1::TextField& field : proto.text_fields()) fields.push_back(field.name());
  return Schema(fields.empty() ? Standard().fields_ : std::move(fields), std::move(language),
                std::move(attributes));
}

v1::Schema Schema::ToProto() const {
  v1::Schema proto;
  for (const std::string& field : fields_) proto.add_text_fields()->set_name(field);
  proto.set_language(language_.name());
  if (const std::vector<std::string>* words = language_.custom_stop_words()) {
    proto.mutable_stop_words()->mutable_words()->Add(words->begin(), words->end());
  }
  for (const Attribute& attribute : attributes_) {
    v1::Attribute& added = *proto.add_attributes();
    added.set_name(attribute.name);
    for (const auto& [proto_type, type] : kAttributeTypes) {
      if (type == attribute.type) added.set_type(proto_type);
    }
  }
  return proto;
}

std::optional<int> Schema::FindField(std::string_view name) const {
  return FindName(fields_, name, std::identity());
}

std::optional<int> Schema::FindAttribute(std::string_view name) const {
  return FindName(attributes_, name, &Attribute::name);
}

bool Schema::HasAttribute(std::string_view name, AttributeType type) const {
  const std::optional<int> index = FindAttribute(name);
  return index && attributes_[*index].type == type;
}

}  // namespace fieldstone
