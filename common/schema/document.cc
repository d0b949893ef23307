#include "common/schema/document.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"

namespace fieldstone {
namespace {

namespace json = simdjson::ondemand;
using json::json_type;

constexpr std::string_view kIdKey = "id";

const char* DescribeJson(json_type type) {
  if (type == json_type::array) return "an array";
  if (type == json_type::object) return "an object";
  if (type == json_type::number) return "a number";
  if (type == json_type::string) return "a string";
  return type == json_type::boolean ? "a boolean" : "null";
}

const char* DescribeJson(simdjson::error_code error) {
  switch (error) {
    case simdjson::EMPTY:
      return "there is no text";
    case simdjson::UTF8_ERROR:
      return "the text is not UTF-8";
    case simdjson::UNCLOSED_STRING:
      return "a string is never closed";
    case simdjson::UNESCAPED_CHARS:
      return "a string holds a raw control character, such as a tab or a line break";
    case simdjson::STRING_ERROR:
      return "a string holds a bad escape, or half of a surrogate pair";
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
      return "the text does not end with the object's closing brace";
    case simdjson::TAPE_ERROR:
    case simdjson::INCORRECT_TYPE:
      return "a comma, colon, quote, bracket or value is missing or misplaced";
    default:
      return simdjson::error_message(error);
  }
}

absl::Status MakeSyntaxError(const std::string& cause) {
  return absl::InvalidArgumentError(absl::StrCat("not valid JSON: ", cause));
}

absl::Status CheckSyntax(simdjson::error_code error) {
  return error == simdjson::SUCCESS ? absl::OkStatus() : MakeSyntaxError(DescribeJson(error));
}

// Whether `text` follows the grammar of RFC 8259, section 6.
bool IsJsonNumber(std::string_view text) {
  const auto consume = [&text](std::string_view any_of) {
    const bool found = !text.empty() && any_of.find(text[0]) != std::string_view::npos;
    if (found) text.remove_prefix(1);
    return found;
  };
  const auto consume_digits = [&text] {
    const size_t before = text.size();
    while (!text.empty() && absl::ascii_isdigit(text[0])) text.remove_prefix(1);
    return text.size() < before;
  };
  consume("-");
  if (!consume("0") && !consume_digits()) return false;
  if (consume(".") && !consume_digits()) return false;
  if (consume("eE")) {
    consume("+-");
    if (!consume_digits()) return false;
  }
  return text.empty();
}

// Validates a number, true, false or null. simdjson would reject integers of more than 64 bits.
absl::Status CheckLiteral(std::string_view text) {
  if (text == "true" || text == "false" || text == "null") return absl::OkStatus();
  if (!IsJsonNumber(text))
    return MakeSyntaxError(absl::StrCat(QuoteExcerpt(text), " is not a value"));
  double number;
  if (absl::SimpleAtod({text.data(), text.size()}, &number) && std::isfinite(number)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the number ", QuoteExcerpt(text), " is beyond the range of a double: write it as a string"));
}

absl::Status MakeDuplicateKeyError(std::string_view key) {
  return absl::InvalidArgumentError(
      absl::StrCat("the key ", QuoteExcerpt(key), " appears twice in one object"));
}

// Reorders `keys`.
absl::Status CheckDistinct(std::span<std::string_view> keys) {
  std::ranges::sort(keys, [](std::string_view a, std::string_view b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  const auto duplicate = std::ranges::adjacent_find(keys);
  return duplicate == keys.end() ? absl::OkStatus() : MakeDuplicateKeyError(*duplicate);
}

// Returns the digits of a JSON number that is written as a whole one, such as 42 or 42.0.
absl::StatusOr<std::string_view> ParseNumericId(std::string_view number) {
  const std::string_view digits = number.substr(0, number.find_first_of(".eE"));
  if (number.find_first_not_of(".0", digits.size()) == std::string_view::npos) return digits;
  return absl::InvalidArgumentError(
      absl::StrCat("the id ", QuoteExcerpt(number),
                   " is not a whole number in plain digits: write it as a string"));
}

std::string_view GetLiteralText(json::value literal) {
  const std::string_view token = literal.raw_json_token();
  return token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
}

}  // namespace

bool IsIdKey(std::string_view key) {
  return key.size() == kIdKey.size() && absl::EqualsIgnoreCase({key.data(), key.size()}, "id");
}

absl::Status ValidateId(std::string_view id) {
  if (id.empty()) return absl::InvalidArgumentError("the id is empty");
  if (id.size() > kMaxIdBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the id has ", id.size(), " bytes, and the limit is ", kMaxIdBytes));
  }
  if (!simdjson::validate_utf8(id)) return absl::InvalidArgumentError("the id is not UTF-8");
  return absl::OkStatus();
}

std::string FindId(std::string_view json) {
  const simdjson::padded_string padded(json);
  json::parser parser;
  json::document root;
  json::object object;
  if (parser.iterate(padded).get(root) != simdjson::SUCCESS ||
      root.get_object().get(object) != simdjson::SUCCESS) {
    return "";
  }
  std::string_view id;
  for (auto entry : object) {
    std::string_view key;
    json::value value;
    if (entry.unescaped_key().get(key) != simdjson::SUCCESS ||
        entry.value().get(value) != simdjson::SUCCESS) {
      break;
    }
    if (!IsIdKey(key)) continue;
    if (const std::string_view literal = GetLiteralText(value); IsJsonNumber(literal)) {
      id = ParseNumericId(literal).value_or("");
    } else if (value.get_string().get(id) != simdjson::SUCCESS) {
      id = {};
    }
    if (key == kIdKey) break;
  }
  return std::string(ValidateId(id).ok() ? id : "");
}

// Parses in two passes, because whether "Title" is a field depends on the keys that follow it. The
// first traverses all of the JSON, since simdjson On Demand validates only what is accessed. The
// second assigns each top-level member its role.
class DocumentParser::State {
 public:
  explicit State(Schema schema) : schema_(std::move(schema)) {}

  absl::StatusOr<const ParsedDocument*> Parse(std::string_view text) {
    RETURN_IF_ERROR(ReadDocument(text));
    RETURN_IF_ERROR(AssignMembers());
    RETURN_IF_ERROR(AssignAttributes());
    return &document_;
  }

 private:
  // A value, without what is nested in it.
  struct Item {
    json_type type;
    std::string_view text;  // A string's unescaped content, or a literal's text.
  };

  // A key's role is the number of a text field, or one of these.
  static constexpr int kIdRole = kMaxTextFields;
  static constexpr int kStoredRole = kIdRole + 1;

  // A top-level member. If its value is an array, the elements are in `elements_`.
  struct Member {
    std::string_view key;
    int role;
    std::optional<int> attribute;
    Item value;
    size_t first_element;
    size_t end_element;
  };

  absl::Status ReadDocument(std::string_view text) {
    if (text.size() > kMaxDocumentBytes) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the document has ", text.size(), " bytes, and the limit is ", kMaxDocumentBytes));
    }
    members_.clear();
    elements_.clear();
    keys_.clear();
    padded_.assign(text).append(simdjson::SIMDJSON_PADDING, '\0');

    json::document root;
    RETURN_IF_ERROR(
        CheckSyntax(parser_.iterate(padded_.data(), text.size(), padded_.size()).get(root)));
    if (json_type type; root.type().get(type) != simdjson::SUCCESS || type != json_type::object) {
      return absl::InvalidArgumentError(
          absl::StrCat("a document is a JSON object in braces, not ", QuoteExcerpt(text)));
    }
    json::object object;
    RETURN_IF_ERROR(CheckSyntax(root.get_object().get(object)));
    RETURN_IF_ERROR(ReadObject(object, [this](std::string_view key, json::value value) {
      return ReadMember(key, value);
    }));
    const bool at_end = root.current_location().error() == simdjson::OUT_OF_BOUNDS;
    return at_end ? absl::OkStatus() : MakeSyntaxError("more text follows the object");
  }

  template <typename ReadEntry>
  absl::Status ReadObject(json::object object, ReadEntry read_entry) {
    const size_t first_key = keys_.size();
    for (auto entry : object) {
      std::string_view key;
      json::value value;
      RETURN_IF_ERROR(CheckSyntax(entry.unescaped_key().get(key)));
      RETURN_IF_ERROR(CheckSyntax(entry.value().get(value)));
      keys_.push_back(key);
      RETURN_IF_ERROR(read_entry(key, value));
    }
    RETURN_IF_ERROR(CheckDistinct(std::span(keys_).subspan(first_key)));
    keys_.resize(first_key);
    return absl::OkStatus();
  }

  absl::Status ReadMember(std::string_view key, json::value value) {
    Member& member = members_.emplace_back();
    member.key = key;
    member.role = GetRole(key);
    member.attribute = schema_.FindAttribute(key);
    member.first_element = elements_.size();
    RETURN_IF_ERROR(ReadValue(value, 1, member.value,
                              member.role < kIdRole || member.attribute ? &elements_ : nullptr));
    member.end_element = elements_.size();
    return absl::OkStatus();
  }

  // Reads a value that lies inside `depth` objects and arrays. If it is an array, its elements are
  // added to `elements`, unless that is null.
  absl::Status ReadValue(json::value value, size_t depth, Item& item,
                         std::vector<Item>* elements = nullptr) {
    RETURN_IF_ERROR(CheckSyntax(value.type().get(item.type)));
    if (item.type == json_type::string) return CheckSyntax(value.get_string().get(item.text));
    if (item.type != json_type::object && item.type != json_type::array) {
      item.text = GetLiteralText(value);
      return CheckLiteral(item.text);
    }
    if (depth == kMaxDocumentDepth) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the document nests objects and arrays more than ", kMaxDocumentDepth, " deep"));
    }
    Item inner;
    if (item.type == json_type::object) {
      json::object object;
      RETURN_IF_ERROR(CheckSyntax(value.get_object().get(object)));
      return ReadObject(object, [&](std::string_view /*key*/, json::value nested) {
        return ReadValue(nested, depth + 1, inner);
      });
    }
    json::array array;
    RETURN_IF_ERROR(CheckSyntax(value.get_array().get(array)));
    for (auto element : array) {
      json::value nested;
      RETURN_IF_ERROR(CheckSyntax(std::move(element).get(nested)));
      RETURN_IF_ERROR(ReadValue(nested, depth + 1, inner));
      if (elements != nullptr) elements->push_back(inner);
    }
    return absl::OkStatus();
  }

  int GetRole(std::string_view key) const {
    return IsIdKey(key) ? kIdRole : schema_.FindField(key).value_or(kStoredRole);
  }

  // Whether the member's key is in lower case, as the names in a schema are.
  static bool HasExactCase(const Member& member) {
    return std::ranges::none_of(member.key, absl::ascii_isupper);
  }

  static absl::Status MakeAmbiguousKeyError(const Member& a, const Member& b) {
    return absl::InvalidArgumentError(absl::StrCat("the keys ", QuoteExcerpt(a.key), " and ",
                                                   QuoteExcerpt(b.key),
                                                   " mean the same: keep one"));
  }

  // Returns the member's value, or its elements if it is an array.
  std::span<const Item> GetItems(const Member& member) const {
    if (member.value.type != json_type::array) return {&member.value, 1};
    return {elements_.data() + member.first_element, elements_.data() + member.end_element};
  }

  absl::Status AssignAttributes() {
    document_.attributes.clear();
    if (schema_.attributes().empty()) return absl::OkStatus();
    std::array<const Member*, kMaxAttributes> source_members{};
    for (const Member& member : members_) {
      if (member.attribute && HasExactCase(member)) source_members[*member.attribute] = &member;
    }
    for (const Member& member : members_) {
      if (!member.attribute) continue;
      const Member*& source_member = source_members[*member.attribute];
      if (source_member != nullptr && !HasExactCase(*source_member))
        return MakeAmbiguousKeyError(*source_member, member);
      if (source_member == nullptr) source_member = &member;
    }
    for (int number = 0; number < std::ssize(schema_.attributes()); ++number) {
      if (source_members[number] == nullptr) continue;
      const Attribute& attribute = schema_.attributes()[number];
      for (const Item& item : GetItems(*source_members[number])) {
        if (item.type == json_type::object || item.type == json_type::array) {
          return absl::InvalidArgumentError(
              absl::StrCat("the attribute '", attribute.name, "' holds ", DescribeJson(item.type),
                           ": give a plain value, or one array of them"));
        }
        // An empty string, as from an empty CSV cell, is a missing value.
        if (item.type == json_type::null || item.text.empty()) continue;
        ASSIGN_OR_RETURN(std::string value, attribute.ToSortable(item.text));
        document_.attributes.emplace_back(number, std::move(value));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AssignMembers() {
    document_.id = {};
    for (std::vector<std::string_view>& values : document_.fields) values.clear();
    document_.has_text_field = false;
    document_.other_keys.clear();

    std::array<const Member*, kStoredRole> source_members{};
    for (const Member& member : members_) {
      if (member.role != kStoredRole && HasExactCase(member)) source_members[member.role] = &member;
    }
    for (const Member& member : members_) {
      if (member.role != kStoredRole) {
        const Member*& source_member = source_members[member.role];
        if (source_member == nullptr || source_member == &member) {
          source_member = &member;
          RETURN_IF_ERROR(member.role == kIdRole ? AssignId(member.value) : AssignField(member));
          continue;
        }
        if (!HasExactCase(*source_member)) return MakeAmbiguousKeyError(*source_member, member);
      }
      if (!member.attribute) document_.other_keys.push_back(member.key);
    }
    return absl::OkStatus();
  }

  absl::Status AssignId(Item id) {
    if (id.type == json_type::string) {
      document_.id = id.text;
    } else if (id.type == json_type::number) {
      ASSIGN_OR_RETURN(document_.id, ParseNumericId(id.text));
    } else {
      return absl::InvalidArgumentError(
          absl::StrCat("the id is ", DescribeJson(id.type), ": give a string or a whole number"));
    }
    return ValidateId(document_.id);
  }

  absl::Status AssignField(const Member& member) {
    document_.has_text_field = true;
    const bool is_array = member.value.type == json_type::array;
    for (const Item& item : GetItems(member)) {
      if (item.type == json_type::string) {
        document_.fields[member.role].push_back(item.text);
      } else if (item.type != json_type::null) {
        return absl::InvalidArgumentError(
            absl::StrCat("the text field ", QuoteExcerpt(member.key), " is ",
                         is_array ? "an array that holds " : "", DescribeJson(item.type),
                         ": give a string or an array of strings"));
      }
    }
    return absl::OkStatus();
  }

  const Schema schema_;
  json::parser parser_;
  std::string padded_;  // simdjson reads past the end of its input.
  std::vector<Member> members_;
  std::vector<Item> elements_;
  std::vector<std::string_view> keys_;  // The keys of all open objects, outermost first.
  ParsedDocument document_;
};

DocumentParser::DocumentParser(Schema schema)
    : state_(std::make_unique<State>(std::move(schema))) {}
DocumentParser::~DocumentParser() = default;

absl::StatusOr<const ParsedDocument*> DocumentParser::Parse(std::string_view json) {
  return state_->Parse(json);
}

}  // namespace fieldstone
