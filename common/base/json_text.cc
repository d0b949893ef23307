#include "common/base/json_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "fieldstone/v1/document.pb.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "google/protobuf/struct.pb.h"

namespace fieldstone {
namespace {

namespace pb = google::protobuf;

using ByteSet = std::array<bool, 256>;

// The first bytes of the characters that a terminal may interpret.
constexpr ByteSet kControlLeadBytes = [] {
  ByteSet set{};
  std::fill_n(set.begin(), ' ', true);
  for (const int byte : {0x7F, 0xC2, 0xE2}) set[byte] = true;
  return set;
}();

constexpr ByteSet kMayNeedEscape = [] {
  ByteSet set = kControlLeadBytes;
  set['"'] = set['\\'] = true;
  return set;
}();

// Appends `text`. At each byte in `special`, calls `escape` with the remaining text; it appends a
// replacement and returns the number of bytes consumed.
template <typename Escape>
void AppendWithEscapes(std::string_view text, const ByteSet& special, std::string& json,
                       Escape escape) {
  const auto is_special = [&special](unsigned char byte) { return special[byte]; };
  while (!text.empty()) {
    const size_t plain_size = std::find_if(text.begin(), text.end(), is_special) - text.begin();
    json += text.substr(0, plain_size);
    text.remove_prefix(plain_size);
    if (!text.empty()) text.remove_prefix(escape(text));
  }
}

// Appends the first character of `text`, escaped if necessary, and returns the number of bytes
// consumed. The first byte must be in kMayNeedEscape.
size_t AppendEscaped(std::string_view text, std::string& json) {
  const auto escape = [&](unsigned character, size_t bytes) {
    absl::StrAppend(&json, "\\u", absl::Hex(character, absl::kZeroPad4));
    return bytes;
  };
  const auto get_continuation_bits = [&](size_t index) {
    return static_cast<unsigned>(text[index]) & 0x3F;
  };
  const auto starts_in_range = [&](std::string_view first, std::string_view last) {
    const std::string_view start = text.substr(0, first.size());
    return start.size() == first.size() && first <= start && start <= last;
  };
  const auto first = static_cast<unsigned char>(text[0]);
  if (first == '\n' || first == '\t') {
    json += first == '\n' ? "\\n" : "\\t";
  } else if (first == '"' || first == '\\') {
    json += {'\\', text[0]};
  } else if (first < 0x80) {
    return escape(first, 1);
  } else if (starts_in_range("\xC2\x80", "\xC2\x9F")) {
    return escape(0x80 | get_continuation_bits(1), 2);
    // NOLINTNEXTLINE(misc-misleading-bidirectional): they are the ends of ranges.
  } else if (starts_in_range("\xE2\x80\xA8", "\xE2\x80\xAE") ||
             starts_in_range("\xE2\x81\xA6", "\xE2\x81\xA9")) {
    return escape(0x2000 | (get_continuation_bits(1) << 6) | get_continuation_bits(2), 3);
  } else {
    json += text[0];
  }
  return 1;
}

// Appends a valid JSON object on one line, with the escapes of AppendJsonString().
void AppendObject(std::string_view object, std::string& json) {
  AppendWithEscapes(TrimToOpeningBrace(object), kControlLeadBytes, json,
                    [&json](std::string_view rest) -> size_t {
                      // Valid JSON escapes ASCII control characters in strings, so this one is
                      // white space.
                      return static_cast<unsigned char>(rest[0]) < ' ' ? 1
                                                                       : AppendEscaped(rest, json);
                    });
}

class JsonMessageWriter {
 public:
  JsonMessageWriter(std::string& json, JsonDefaults defaults, JsonDocuments documents)
      : json_(json),
        defaults_(defaults),
        inlined_json_field_(
            documents == JsonDocuments::kAsFields
                ? v1::Document::descriptor()->FindFieldByNumber(v1::Document::kJsonFieldNumber)
                : nullptr) {}

  void Write(const pb::Message& message) {
    const pb::Descriptor& type = *message.GetDescriptor();
    if (type.well_known_type() == pb::Descriptor::WELLKNOWNTYPE_STRUCT) {
      return WriteStruct(static_cast<const pb::Struct&>(message));
    }
    const pb::Reflection& reflection = *message.GetReflection();
    json_ += '{';
    for (int i = 0; i < type.field_count(); ++i) {
      const pb::FieldDescriptor* field = type.field(i);
      const bool is_set = field->is_repeated() ? reflection.FieldSize(message, field) > 0
                                               : reflection.HasField(message, field);
      if (!is_set && (defaults_ == JsonDefaults::kOmit || field->has_presence())) continue;
      if (field == inlined_json_field_) {
        json_ += R"("fields":)";
        AppendObject(static_cast<const v1::Document&>(message).json(), json_);
      } else {
        json_.append("\"").append(field->json_name()).append("\":");
        WriteField(message, reflection, field);
      }
      json_ += ',';
    }
    CloseBracket('}');
  }

 private:
  static constexpr int kNotRepeated = -1;

  // Every item is written with a trailing comma; this removes the last one.
  void CloseBracket(char bracket) {
    if (json_.back() == ',') json_.pop_back();
    json_ += bracket;
  }

  void WriteField(const pb::Message& message, const pb::Reflection& reflection,
                  const pb::FieldDescriptor* field) {
    if (!field->is_repeated()) return WriteItem(message, reflection, field, kNotRepeated);
    if (field->is_map()) return WriteMap(message, reflection, field);
    json_ += '[';
    for (int i = 0, size = reflection.FieldSize(message, field); i < size; ++i) {
      WriteItem(message, reflection, field, i);
      json_ += ',';
    }
    CloseBracket(']');
  }

  template <typename Entries, typename WriteValue>
  void WriteSorted(Entries& entries, const WriteValue& write_value) {
    std::ranges::sort(entries);
    json_ += '{';
    for (const auto& [key, value] : entries) {
      AppendJsonString(key, json_);
      json_ += ':';
      write_value(*value);
      json_ += ',';
    }
    CloseBracket('}');
  }

  void WriteMap(const pb::Message& message, const pb::Reflection& reflection,
                const pb::FieldDescriptor* field) {
    const pb::Descriptor& type = *field->message_type();
    std::vector<std::pair<std::string, const pb::Message*>> entries;
    for (int i = 0, size = reflection.FieldSize(message, field); i < size; ++i) {
      const pb::Message& entry = reflection.GetRepeatedMessage(message, field, i);
      entries.emplace_back(entry.GetReflection()->GetString(entry, type.map_key()), &entry);
    }
    WriteSorted(entries, [&](const pb::Message& entry) {
      WriteItem(entry, *entry.GetReflection(), type.map_value(), kNotRepeated);
    });
  }

  void WriteItem(const pb::Message& message, const pb::Reflection& reflection,
                 const pb::FieldDescriptor* field, int index) {
    using R = pb::Reflection;
    const auto get = [&](auto single, auto repeated) {
      return index == kNotRepeated ? (reflection.*single)(message, field)
                                   : (reflection.*repeated)(message, field, index);
    };
    switch (field->cpp_type()) {
      case pb::FieldDescriptor::CPPTYPE_INT32:
        return absl::StrAppend(&json_, get(&R::GetInt32, &R::GetRepeatedInt32));
      case pb::FieldDescriptor::CPPTYPE_UINT32:
        return absl::StrAppend(&json_, get(&R::GetUInt32, &R::GetRepeatedUInt32));
      case pb::FieldDescriptor::CPPTYPE_INT64:
        return absl::StrAppend(&json_, "\"", get(&R::GetInt64, &R::GetRepeatedInt64), "\"");
      case pb::FieldDescriptor::CPPTYPE_UINT64:
        return absl::StrAppend(&json_, "\"", get(&R::GetUInt64, &R::GetRepeatedUInt64), "\"");
      case pb::FieldDescriptor::CPPTYPE_DOUBLE:
        return WriteNumber(get(&R::GetDouble, &R::GetRepeatedDouble));
      case pb::FieldDescriptor::CPPTYPE_FLOAT:
        return WriteNumber(get(&R::GetFloat, &R::GetRepeatedFloat));
      case pb::FieldDescriptor::CPPTYPE_BOOL:
        return WriteBool(get(&R::GetBool, &R::GetRepeatedBool));
      case pb::FieldDescriptor::CPPTYPE_ENUM:
        return WriteEnum(*field->enum_type(), get(&R::GetEnumValue, &R::GetRepeatedEnumValue));
      case pb::FieldDescriptor::CPPTYPE_MESSAGE:
        return Write(index == kNotRepeated ? reflection.GetMessage(message, field)
                                           : reflection.GetRepeatedMessage(message, field, index));
      case pb::FieldDescriptor::CPPTYPE_STRING:
        std::string scratch;
        const std::string& text =
            index == kNotRepeated
                ? reflection.GetStringReference(message, field, &scratch)
                : reflection.GetRepeatedStringReference(message, field, index, &scratch);
        if (field->type() != pb::FieldDescriptor::TYPE_BYTES) return AppendJsonString(text, json_);
        return absl::StrAppend(&json_, "\"", absl::Base64Escape(text), "\"");
    }
  }

  void WriteEnum(const pb::EnumDescriptor& type, int number) {
    const pb::EnumValueDescriptor* value = type.FindValueByNumber(number);
    if (value == nullptr) return absl::StrAppend(&json_, number);
    absl::StrAppend(&json_, "\"", value->name(), "\"");
  }

  void WriteBool(bool value) { json_ += value ? "true" : "false"; }

  // Writes the shortest text that round-trips. Integers up to 2^53 have no exponent.
  void WriteNumber(double number) {
    if (!std::isfinite(number)) {
      const char* infinity = number > 0 ? "Infinity" : "-Infinity";
      return AppendJsonString(std::isnan(number) ? "NaN" : infinity, json_);
    }
    const bool is_integer = std::abs(number) <= 0x1p53 && number == std::trunc(number);
    std::array<char, 32> digits;
    char* const end = digits.data() + digits.size();
    const auto written = is_integer
                             ? std::to_chars(digits.data(), end, number, std::chars_format::fixed)
                             : std::to_chars(digits.data(), end, number);
    json_.append(digits.data(), written.ptr);
  }

  void WriteStruct(const pb::Struct& object) {
    absl::InlinedVector<std::pair<std::string_view, const pb::Value*>, 16> entries;
    entries.reserve(object.fields().size());
    for (const auto& [key, value] : object.fields()) entries.emplace_back(key, &value);
    WriteSorted(entries, [this](const pb::Value& value) { WriteValue(value); });
  }

  void WriteValue(const pb::Value& value) {
    switch (value.kind_case()) {
      case pb::Value::kStringValue:
        return AppendJsonString(value.string_value(), json_);
      case pb::Value::kNumberValue:
        return WriteNumber(value.number_value());
      case pb::Value::kBoolValue:
        return WriteBool(value.bool_value());
      case pb::Value::kStructValue:
        return WriteStruct(value.struct_value());
      case pb::Value::kListValue:
        json_ += '[';
        for (const pb::Value& item : value.list_value().values()) {
          WriteValue(item);
          json_ += ',';
        }
        return CloseBracket(']');
      default:
        json_ += "null";
    }
  }

  std::string& json_;
  const JsonDefaults defaults_;
  const pb::FieldDescriptor* const inlined_json_field_;
};

}  // namespace

std::string_view TrimToOpeningBrace(std::string_view object) {
  return object.substr(std::min(object.find('{'), object.size()));
}

void AppendJsonString(std::string_view text, std::string& json) {
  json += '"';
  AppendWithEscapes(text, kMayNeedEscape, json,
                    [&json](std::string_view rest) { return AppendEscaped(rest, json); });
  json += '"';
}

void AppendJson(const pb::Message& message, std::string& json, JsonDefaults defaults,
                JsonDocuments documents) {
  JsonMessageWriter(json, defaults, documents).Write(message);
}

}  // namespace fieldstone
