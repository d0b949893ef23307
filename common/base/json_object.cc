#include "common/base/json_object.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "common/base/json_text.h"
#include "common/base/sortable_number.h"
#include "common/base/status_macros.h"
#include "google/protobuf/struct.pb.h"

namespace fieldstone {
namespace {

namespace json = simdjson::ondemand;

bool IsParsed(simdjson::error_code error) { return error == simdjson::SUCCESS; }

absl::Status MakeNotAnObjectError() { return absl::InvalidArgumentError("not a JSON object"); }

bool KeysEqualIgnoringCase(const std::string& a, std::string_view b) {
  return absl::EqualsIgnoreCase(a, {b.data(), b.size()});
}

bool MatchNoKey(std::string_view /*key*/) { return false; }

std::string StripToken(std::string_view token) {
  return std::string(absl::StripAsciiWhitespace({token.data(), token.size()}));
}

// One pass over a JSON text. A thread may have only one at a time, since they share a parser.
class JsonReader {
 public:
  explicit JsonReader(std::string_view text) : padded_(text) {}

  // Call one of these, once. They return false if the root has another type.
  bool OpenObject(json::object& root) { return Start() && IsParsed(root_.get_object().get(root)); }
  bool OpenArray(json::array& root) { return Start() && IsParsed(root_.get_array().get(root)); }

  // Whether no text follows what has been read.
  bool IsAtEnd() { return root_.current_location().error() == simdjson::OUT_OF_BOUNDS; }

  // Converts a pointer that simdjson returned to an offset in the text.
  size_t GetOffset(const char* pointer) const { return pointer - padded_.data(); }

 private:
  bool Start() {
    thread_local json::parser small_parser;
    json::parser& parser = padded_.size() < (64 << 10) ? small_parser : large_parser_;
    return IsParsed(parser.iterate(padded_).get(root_));
  }

  const simdjson::padded_string padded_;
  json::parser
      large_parser_;  // Not reused, since a parser retains several times its largest input.
  json::document root_;
};

template <typename Container>
simdjson::simdjson_result<std::string_view> GetRawJson(
    simdjson::simdjson_result<Container> result) {
  Container container;
  if (const simdjson::error_code error = std::move(result).get(container)) return error;
  return container.raw_json();
}

// Returns the source text of `value`, with any whitespace that follows it.
simdjson::simdjson_result<std::string_view> GetRawJson(json::value value) {
  json::json_type type = json::json_type::null;
  if (const simdjson::error_code error = value.type().get(type)) return error;
  if (type == json::json_type::object) return GetRawJson(value.get_object());
  if (type == json::json_type::array) return GetRawJson(value.get_array());
  return value.raw_json_token();
}

// Appends the members of `text`, which `reader` was constructed with. Returns false on a syntax
// error.
bool ReadMembers(JsonReader& reader, std::string_view text, std::vector<JsonMemberView>& members) {
  json::object entries;
  if (!reader.OpenObject(entries)) return false;
  for (auto entry : entries) {
    json::field field;
    if (!IsParsed(std::move(entry).get(field))) return false;
    const size_t key_offset = reader.GetOffset(field.key().raw()) - 1;
    std::string_view key;
    std::string_view value;
    if (!IsParsed(field.unescaped_key().get(key)) ||
        !IsParsed(GetRawJson(field.value()).get(value))) {
      return false;
    }
    const size_t value_offset = reader.GetOffset(value.data());
    members.push_back({std::string(key), text.substr(key_offset, value_offset - key_offset),
                       text.substr(value_offset, value.find_last_not_of(" \t\r\n") + 1)});
  }
  return true;
}

// `object` is the text so far, from its opening brace.
void AppendMemberText(std::string_view prefix, std::string_view value, std::string& object) {
  if (object.size() > 1) object += ',';
  object.append(prefix).append(value);
}

// Whether `token` is an integer in plain digits that differs from `nearest`.
bool IsRoundedInteger(std::string_view token, double nearest) {
  return token.find_first_of(".eE") == std::string_view::npos &&
         EncodeNumber(token) != EncodeDouble(nearest);
}

bool ReadStructFields(json::object entries, JsonKeyPredicate is_integer,
                      google::protobuf::Struct& object);

bool ReadStructValue(simdjson::simdjson_result<json::value> source, bool is_integer,
                     google::protobuf::Value& value) {
  json::json_type type = json::json_type::null;
  if (!IsParsed(source.type().get(type))) return false;
  if (std::string_view text; type == json::json_type::string) {
    if (!IsParsed(source.get_string().get(text))) return false;
    value.set_string_value(text.data(), text.size());
  } else if (double number = 0; type == json::json_type::number) {
    // simdjson 3.0's get_double() misreads a fraction of 20 digits or more.
    if (!IsParsed(source.raw_json_token().get(text))) return false;
    if (!absl::SimpleAtod({text.data(), text.size()}, &number)) return false;
    const std::string_view token = text.substr(0, text.find_first_of(" \t\r\n"));
    if (std::abs(number) >= kMinAmbiguousInteger &&
        (is_integer || IsRoundedInteger(token, number))) {
      value.set_string_value(std::string(token));
    } else {
      value.set_number_value(number);
    }
  } else if (bool boolean = false; type == json::json_type::boolean) {
    if (!IsParsed(source.get_bool().get(boolean))) return false;
    value.set_bool_value(boolean);
  } else if (json::object entries; type == json::json_type::object) {
    return IsParsed(source.get_object().get(entries)) &&
           ReadStructFields(entries, MatchNoKey, *value.mutable_struct_value());
  } else if (type == json::json_type::array) {
    google::protobuf::ListValue& list = *value.mutable_list_value();
    for (auto element : source.get_array()) {
      if (!ReadStructValue(element, is_integer, *list.add_values())) return false;
    }
  } else {
    value.set_null_value(google::protobuf::NULL_VALUE);
  }
  return true;
}

bool ReadStructFields(json::object entries, JsonKeyPredicate is_integer,
                      google::protobuf::Struct& object) {
  for (auto entry : entries) {
    std::string_view key;
    if (!IsParsed(entry.unescaped_key().get(key))) return false;
    google::protobuf::Value& value = (*object.mutable_fields())[std::string(key)];
    const bool is_duplicate = value.kind_case() != google::protobuf::Value::KIND_NOT_SET;
    if (is_duplicate || !ReadStructValue(entry.value(), is_integer(key), value)) return false;
  }
  return true;
}

}  // namespace

std::optional<JsonObject> JsonObject::Parse(std::string_view json) {
  JsonReader reader(json);
  std::vector<JsonMemberView> views;
  if (!ReadMembers(reader, json, views) || !reader.IsAtEnd()) return std::nullopt;
  JsonObject object;
  object.members_.reserve(views.size());
  for (JsonMemberView& view : views) object.Add(std::move(view.key), StripToken(view.value));
  return object;
}

std::vector<JsonObject::Member>::const_iterator JsonObject::FindMember(std::string_view key) const {
  const auto exact = std::ranges::find(members_, key, &Member::key);
  if (exact != members_.end()) return exact;
  return std::ranges::find_if(
      members_, [&](const Member& member) { return KeysEqualIgnoringCase(member.key, key); });
}

const std::string* JsonObject::Find(std::string_view key) const {
  const auto member = FindMember(key);
  return member == members_.end() ? nullptr : &member->value;
}

std::optional<std::string> JsonObject::FindNested(std::string_view path) const {
  if (const std::string* value = Find(path)) return *value;
  const size_t dot = path.find('.');
  const std::string* outer = dot == std::string_view::npos ? nullptr : Find(path.substr(0, dot));
  const std::optional<JsonObject> inner = outer != nullptr ? Parse(*outer) : std::nullopt;
  return inner ? inner->FindNested(path.substr(dot + 1)) : std::nullopt;
}

std::string JsonObject::GetText(std::string_view key) const {
  const std::string* value = Find(key);
  if (value == nullptr) return "";
  std::vector<std::string> texts = ParseJsonScalars(*value);
  return texts.empty() ? "" : std::move(texts.front());
}

std::optional<std::string> JsonObject::Take(std::string_view key) {
  const auto member = FindMember(key);
  if (member == members_.end()) return std::nullopt;
  std::string value = std::move(members_[member - members_.begin()].value);
  members_.erase(member);
  return value;
}

void JsonObject::Add(std::string key, std::string value) {
  members_.push_back({std::move(key), std::move(value)});
}

void JsonObject::Prepend(std::string key, std::string value) {
  members_.insert(members_.begin(), {std::move(key), std::move(value)});
}

std::string JsonObject::ToJson() const {
  std::string json = "{";
  for (const Member& member : members_) {
    if (json.size() > 1) json += ',';
    AppendJsonString(member.key, json);
    json.append(":").append(member.value);
  }
  return json += '}';
}

std::string ToJsonString(std::string_view text) {
  std::string json;
  json.reserve(text.size() + 2);
  AppendJsonString(text, json);
  return json;
}

std::string ToJsonStringArray(std::span<const std::string> texts) {
  std::string json = "[";
  for (const std::string& text : texts) {
    if (json.size() > 1) json += ',';
    AppendJsonString(text, json);
  }
  return json += ']';
}

std::vector<std::string> ParseJsonScalars(std::string_view json) {
  std::string array(json);
  if (!array.starts_with('[')) array = '[' + array + ']';
  std::vector<std::string> texts;
  JsonReader reader(array);
  json::array elements;
  if (!reader.OpenArray(elements)) return texts;
  for (auto element : elements) {
    json::value value;
    json::json_type type = json::json_type::null;
    if (!IsParsed(std::move(element).get(value)) || !IsParsed(value.type().get(type))) break;
    if (type == json::json_type::string) {
      std::string_view text;
      if (!IsParsed(value.get_string().get(text))) break;
      texts.emplace_back(text);
    } else if (type == json::json_type::number || type == json::json_type::boolean) {
      texts.push_back(StripToken(value.raw_json_token()));
    }
  }
  return texts;
}

absl::StatusOr<std::vector<JsonMemberView>> SplitJsonObject(std::string_view json) {
  JsonReader reader(json);
  std::vector<JsonMemberView> members;
  if (!ReadMembers(reader, json, members)) return MakeNotAnObjectError();
  return members;
}

absl::StatusOr<std::string> SelectKeys(
    std::string_view json, const google::protobuf::RepeatedPtrField<std::string>& keys) {
  ASSIGN_OR_RETURN(const std::vector<JsonMemberView> members, SplitJsonObject(json));
  std::string selected = "{";
  for (const JsonMemberView& member : members) {
    const auto matches = [&](const std::string& key) {
      return KeysEqualIgnoringCase(member.key, key);
    };
    if (std::any_of(keys.begin(), keys.end(), matches))
      AppendMemberText(member.prefix, member.value, selected);
  }
  return selected += '}';
}

absl::StatusOr<std::string> ApplyMergePatch(std::string_view json, std::string_view patch,
                                            JsonKeyPredicate ignores_case) {
  // RFC 7396 replaces a target that is not an object with an empty one.
  ASSIGN_OR_RETURN(std::vector<JsonMemberView> members,
                   SplitJsonObject(json.starts_with('{') ? json : "{}"));
  ASSIGN_OR_RETURN(const std::vector<JsonMemberView> changes, SplitJsonObject(patch));
  const auto normalize = [ignores_case](const std::string& key) {
    return ignores_case(key) ? absl::AsciiStrToLower(key) : key;
  };
  absl::flat_hash_map<std::string, size_t> index_by_key;
  for (size_t i = 0; i < members.size(); ++i) index_by_key[members[i].key] = i;
  for (size_t i = 0; i < members.size(); ++i)
    index_by_key.try_emplace(normalize(members[i].key), i);

  std::vector<const JsonMemberView*> change_by_member(members.size());
  for (const JsonMemberView& change : changes) {
    auto match = index_by_key.find(change.key);
    if (match == index_by_key.end()) match = index_by_key.find(normalize(change.key));
    if (match != index_by_key.end() && change_by_member[match->second] == nullptr) {
      change_by_member[match->second] = &change;
    } else {
      members.push_back({.prefix = change.prefix});
      change_by_member.push_back(&change);
    }
  }

  std::string merged = "{";
  for (size_t i = 0; i < members.size(); ++i) {
    const JsonMemberView* const change = change_by_member[i];
    if (change == nullptr) {
      AppendMemberText(members[i].prefix, members[i].value, merged);
    } else if (change->value.starts_with('{')) {
      ASSIGN_OR_RETURN(const std::string nested,
                       ApplyMergePatch(members[i].value, change->value, MatchNoKey));
      AppendMemberText(members[i].prefix, nested, merged);
    } else if (change->value != "null") {
      AppendMemberText(members[i].prefix, change->value, merged);
    }
  }
  return merged += '}';
}

absl::Status ParseJsonStruct(std::string_view json, JsonKeyPredicate is_integer,
                             google::protobuf::Struct& object) {
  object.Clear();
  JsonReader reader(json);
  json::object entries;
  if (!reader.OpenObject(entries)) return MakeNotAnObjectError();
  if (ReadStructFields(entries, is_integer, object)) return absl::OkStatus();
  return absl::InvalidArgumentError("a value is malformed, or a key is repeated");
}

}  // namespace fieldstone
