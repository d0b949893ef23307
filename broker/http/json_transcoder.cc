#include "broker/http/json_transcoder.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "broker/http/message.h"
#include "common/base/error_reason.h"
#include "common/base/excerpt.h"
#include "common/base/json_text.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "fieldstone/v1/document.pb.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::http {
namespace {

namespace pb = google::protobuf;
using simdjson::dom::element;

template <typename Value>
using Setter = std::type_identity_t<void (pb::Reflection::*)(
    pb::Message*, const pb::FieldDescriptor*, Value) const>;

pb::Message& NewMessage(const pb::Descriptor& type, pb::Arena& arena) {
  return *pb::MessageFactory::generated_factory()->GetPrototype(&type)->New(&arena);
}

// ParseDouble() and ParseInteger() accept a number, or a string that contains one.
std::optional<double> ParseDouble(element json) {
  double number = 0;
  if (!json.is_string()) {
    return json.get(number) == simdjson::SUCCESS ? std::optional(number) : std::nullopt;
  }
  const std::string text{std::string_view(json)};
  if (!absl::SimpleAtod(text, &number)) return std::nullopt;
  const bool is_named = text == "NaN" || text == "Infinity" || text == "-Infinity";
  return std::isfinite(number) || is_named ? std::optional(number) : std::nullopt;
}

template <typename Integer>
std::optional<Integer> ParseInteger(element json) {
  const auto narrow = [](auto number) {
    return std::in_range<Integer>(number) ? std::optional<Integer>(number) : std::nullopt;
  };
  if (json.is_int64()) return narrow(static_cast<int64_t>(json));
  if (json.is_uint64()) return narrow(static_cast<uint64_t>(json));
  Integer exact = 0;
  if (json.is_string() && absl::SimpleAtoi(std::string(std::string_view(json)), &exact))
    return exact;
  // Such as 1e3, unless it may have lost digits.
  const std::optional<double> number = ParseDouble(json);
  if (!number || std::abs(*number) >= 0x1p53 || *number != std::trunc(*number)) return std::nullopt;
  return narrow(static_cast<int64_t>(*number));
}

std::optional<int> ParseEnumNumber(element json, const pb::EnumDescriptor& type) {
  for (int i = 0; i < type.value_count(); ++i) {
    const pb::EnumValueDescriptor& value = *type.value(i);
    if (json.is_string() ? std::string_view(json) == value.name()
                         : json.is_int64() && static_cast<int64_t>(json) == value.number()) {
      return value.number();
    }
  }
  return std::nullopt;
}

std::string JoinEnumNames(const pb::EnumDescriptor& type) {
  std::string names;
  for (int i = 0; i < type.value_count(); ++i) {
    absl::StrAppend(&names, i > 0 ? ", " : "", type.value(i)->name());
  }
  return names;
}

const pb::FieldDescriptor* FindField(const pb::Descriptor& type, std::string_view key) {
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->json_name() == key || type.field(i)->name() == key) return type.field(i);
  }
  return nullptr;
}

// Changes a request for the `fields` view to the JSON view, and returns how to write its documents.
template <typename Request>
JsonDocuments RewriteView(Request& request, bool fields_by_default) {
  const bool is_fields_view =
      request.view() == v1::DOCUMENT_VIEW_FIELDS ||
      (request.view() == v1::DOCUMENT_VIEW_UNSPECIFIED && fields_by_default);
  if (is_fields_view) request.set_view(v1::DOCUMENT_VIEW_JSON);
  return is_fields_view ? JsonDocuments::kAsFields : JsonDocuments::kAsString;
}

DocumentForms RewriteViews(pb::Message& request) {
  if (auto* get = dynamic_cast<v1::GetDocumentRequest*>(&request)) return {RewriteView(*get, true)};
  if (auto* dump = dynamic_cast<v1::DumpDocumentsRequest*>(&request))
    return {RewriteView(*dump, true)};
  if (auto* search = dynamic_cast<v1::SearchRequest*>(&request))
    return {RewriteView(*search, !search->keys().empty())};
  auto* const multi_search = dynamic_cast<v1::MultiSearchRequest*>(&request);
  if (multi_search == nullptr || multi_search->searches().empty())
    return {JsonDocuments::kAsString};
  DocumentForms forms;
  for (v1::SearchRequest& search : *multi_search->mutable_searches())
    forms.push_back(RewriteViews(search).front());
  return forms;
}

// Parses the requests of one body. Protobuf's own parser is many times slower, accepts invalid
// JSON, merges duplicate keys, and does not report what it expected.
class RequestReader {
 public:
  explicit RequestReader(const pb::Descriptor& type) : type_(type) {}

  absl::Status Read(std::string_view json, Requests& requests) {
    element root;
    auto error = json.size() > parser_.capacity() ? parser_.allocate(json.size(), kMaxJsonDepth)
                                                  : simdjson::SUCCESS;
    if (error == simdjson::SUCCESS) error = parser_.parse(json.data(), json.size()).get(root);
    if (error == simdjson::DEPTH_ERROR) {
      return MakeError(absl::StrCat("is nested ", kMaxJsonDepth, " deep or more"));
    }
    if (error != simdjson::SUCCESS) {
      return MakeError(absl::StrCat("is not one JSON object: ", simdjson::error_message(error),
                                    " (it begins ", QuoteBytes(json), ")"));
    }
    pb::Arena arena;
    pb::Message& request = NewMessage(type_, arena);
    RETURN_IF_ERROR(ReadMessage(root, request));
    requests.documents = RewriteViews(request);
    if (requests.messages.emplace_back(request.SerializeAsString()).size() > kMaxRequestBytes) {
      return RequestTooLargeError(absl::StrCat("as a message, the request is larger than ",
                                               kMaxRequestBytes >> 20, " MiB"));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status MakeError(const std::string& problem) const {
    return absl::InvalidArgumentError(
        absl::StrCat(path_.empty() ? "the request" : path_.substr(1), " ", problem));
  }

  absl::Status CountValue() {
    if (++value_count_ <= kMaxJsonValues) return absl::OkStatus();
    return RequestTooLargeError(
        absl::StrCat("the body has more than ", kMaxJsonValues, " JSON values"));
  }

  // Counts a value, and calls `read` with `path_suffix` appended to `path_`.
  template <typename Read>
  absl::Status ReadNested(const std::string& path_suffix, const Read& read) {
    RETURN_IF_ERROR(CountValue());
    path_ += path_suffix;
    RETURN_IF_ERROR(read());
    path_.resize(path_.size() - path_suffix.size());
    return absl::OkStatus();
  }

  absl::Status ReadMessage(element json, pb::Message& message) {
    if (!json.is_object()) return MakeError("must be an object");
    const pb::Descriptor& type = *message.GetDescriptor();
    std::vector<bool> seen(type.field_count());
    for (const auto member : simdjson::dom::object(json)) {
      const pb::FieldDescriptor* field = FindField(type, member.key);
      if (field == nullptr) return MakeUnknownKeyError(member.key, type);
      if (seen[field->index()]) return MakeDuplicateKeyError(member.key);
      seen[field->index()] = true;
      if (member.value.is_null()) continue;
      const pb::OneofDescriptor* oneof = field->real_containing_oneof();
      if (oneof != nullptr && message.GetReflection()->HasOneof(message, oneof)) {
        return MakeError(absl::StrCat("has ", QuoteExcerpt(member.key),
                                      " beside another key of the oneof '", oneof->name(),
                                      "': keep one"));
      }
      RETURN_IF_ERROR(ReadNested("." + std::string(member.key),
                                 [&] { return ReadField(member.value, message, field); }));
    }
    return absl::OkStatus();
  }

  absl::Status MakeDuplicateKeyError(std::string_view key) const {
    return MakeError("has the key " + QuoteExcerpt(key) + " twice");
  }

  absl::Status MakeUnknownKeyError(std::string_view key, const pb::Descriptor& type) const {
    std::string keys;
    for (int i = 0; i < type.field_count(); ++i) {
      absl::StrAppend(&keys, i > 0 ? ", " : "", type.field(i)->json_name());
    }
    return MakeError(absl::StrCat("has the unknown key ", QuoteExcerpt(key), ": use ", keys));
  }

  absl::Status ReadField(element json, pb::Message& message, const pb::FieldDescriptor* field) {
    if (field->is_map()) return ReadMap(json, message, field);
    if (!field->is_repeated()) return ReadValue(json, message, field);
    if (!json.is_array()) return MakeError("must be an array");
    size_t index = 0;
    for (const element item : simdjson::dom::array(json)) {
      RETURN_IF_ERROR(ReadNested(absl::StrCat("[", index++, "]"),
                                 [&] { return ReadValue(item, message, field); }));
    }
    return absl::OkStatus();
  }

  absl::Status ReadMap(element json, pb::Message& message, const pb::FieldDescriptor* field) {
    if (!json.is_object()) return MakeError("must be an object");
    const pb::Descriptor& type = *field->message_type();
    absl::flat_hash_set<std::string_view> keys;
    for (const auto member : simdjson::dom::object(json)) {
      if (!keys.insert(member.key).second) return MakeDuplicateKeyError(member.key);
      pb::Message& entry = *message.GetReflection()->AddMessage(&message, field);
      entry.GetReflection()->SetString(&entry, type.map_key(), std::string(member.key));
      RETURN_IF_ERROR(ReadNested("[" + QuoteExcerpt(member.key) + "]",
                                 [&] { return ReadValue(member.value, entry, type.map_value()); }));
    }
    return absl::OkStatus();
  }

  // Sets `field`, or adds to it if it is repeated. No request has bytes or a float.
  absl::Status ReadValue(element json, pb::Message& message, const pb::FieldDescriptor* field) {
    using R = pb::Reflection;
    const R& reflection = *message.GetReflection();
    const auto put = [&]<typename T>(std::optional<T> value, Setter<T> set, Setter<T> add,
                                     const auto& describe_expected) {
      if (!value) return MakeError(absl::StrCat("must be ", describe_expected()));
      (reflection.*(field->is_repeated() ? add : set))(&message, field, *std::move(value));
      return absl::OkStatus();
    };
    const auto put_integer = [&]<typename T>(T /*type*/, Setter<T> set, Setter<T> add) {
      return put(ParseInteger<T>(json), set, add, [] {
        using Limits = std::numeric_limits<T>;
        return absl::StrCat("a whole number from ", Limits::min(), " to ", Limits::max());
      });
    };
    switch (field->cpp_type()) {
      case pb::FieldDescriptor::CPPTYPE_MESSAGE:
        if (field->message_type()->well_known_type() == pb::Descriptor::WELLKNOWNTYPE_STRUCT) {
          return ReadFields(json, static_cast<v1::Document&>(message));
        }
        return ReadMessage(json, field->is_repeated()
                                     ? *reflection.AddMessage(&message, field)
                                     : *reflection.MutableMessage(&message, field));
      case pb::FieldDescriptor::CPPTYPE_ENUM:
        return put(ParseEnumNumber(json, *field->enum_type()), &R::SetEnumValue, &R::AddEnumValue,
                   [&] { return "one of " + JoinEnumNames(*field->enum_type()); });
      case pb::FieldDescriptor::CPPTYPE_STRING:
        return put(
            json.is_string() ? std::optional<std::string>(std::string_view(json)) : std::nullopt,
            &R::SetString, &R::AddString, [] { return "a string"; });
      case pb::FieldDescriptor::CPPTYPE_BOOL:
        return put(json.is_bool() ? std::optional(static_cast<bool>(json)) : std::nullopt,
                   &R::SetBool, &R::AddBool, [] { return "true or false"; });
      case pb::FieldDescriptor::CPPTYPE_INT32:
        return put_integer(int32_t{}, &R::SetInt32, &R::AddInt32);
      case pb::FieldDescriptor::CPPTYPE_UINT32:
        return put_integer(uint32_t{}, &R::SetUInt32, &R::AddUInt32);
      case pb::FieldDescriptor::CPPTYPE_INT64:
        return put_integer(int64_t{}, &R::SetInt64, &R::AddInt64);
      case pb::FieldDescriptor::CPPTYPE_UINT64:
        return put_integer(uint64_t{}, &R::SetUInt64, &R::AddUInt64);
      case pb::FieldDescriptor::CPPTYPE_DOUBLE:
        return put(ParseDouble(json), &R::SetDouble, &R::AddDouble, [] { return "a number"; });
      default:
        return absl::UnimplementedError(absl::StrCat(field->full_name(), " has no JSON form"));
    }
  }

  // Reads Document.fields, the API's only Struct, into Document.json, to which the broker would
  // convert it anyway.
  absl::Status ReadFields(element json, v1::Document& document) {
    if (!json.is_object()) return MakeError("must be an object");
    RETURN_IF_ERROR(CheckDocument(json, 1));
    document.set_json(simdjson::minify(json));
    return absl::OkStatus();
  }

  absl::Status CheckDocument(element json, size_t depth) {
    if (!json.is_object() && !json.is_array()) return absl::OkStatus();
    if (depth > kMaxDocumentDepth) {
      return MakeError(absl::StrCat("is nested more than ", kMaxDocumentDepth, " deep"));
    }
    const auto check = [&](element child) {
      RETURN_IF_ERROR(CountValue());
      return CheckDocument(child, depth + 1);
    };
    if (json.is_array()) {
      for (const element item : simdjson::dom::array(json)) RETURN_IF_ERROR(check(item));
    } else {
      for (const auto member : simdjson::dom::object(json)) RETURN_IF_ERROR(check(member.value));
    }
    return absl::OkStatus();
  }

  const pb::Descriptor& type_;
  simdjson::dom::parser parser_;
  std::string path_;
  size_t value_count_ = 0;
};

bool IsBlank(std::string_view text) { return std::ranges::all_of(text, absl::ascii_isspace); }

}  // namespace

absl::StatusOr<Requests> ParseRequests(std::string_view body, const pb::MethodDescriptor& method) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (body.starts_with(kByteOrderMark)) body.remove_prefix(kByteOrderMark.size());
  RequestReader reader(*method.input_type());
  Requests requests;
  if (!method.client_streaming()) {
    RETURN_IF_ERROR(reader.Read(IsBlank(body) ? "{}" : body, requests));
    return requests;
  }
  size_t number = 0;
  for (const auto text : absl::StrSplit(absl::string_view(body.data(), body.size()), '\n')) {
    const std::string_view line(text.data(), text.size());
    ++number;
    if (IsBlank(line)) continue;
    if (requests.messages.size() == kMaxStreamedRequests) {
      return RequestTooLargeError(
          absl::StrCat("the body has more than ", kMaxStreamedRequests, " lines"));
    }
    const absl::Status status = reader.Read(line, requests);
    if (absl::IsInvalidArgument(status)) return WithPrefix(status, absl::StrCat("line ", number));
    RETURN_IF_ERROR(status);
  }
  if (requests.messages.empty())
    return absl::InvalidArgumentError("the body is empty: send a request a line");
  return requests;
}

absl::Status AppendJsonLine(const std::string& message, const pb::Descriptor& type,
                            const DocumentForms& documents, std::string& out) {
  pb::Arena arena;
  pb::Message& response = NewMessage(type, arena);
  if (!response.ParseFromString(message)) {
    return absl::InternalError(absl::StrCat("the response is not a ", type.full_name()));
  }
  const auto* const multi_search = dynamic_cast<const v1::MultiSearchResponse*>(&response);
  if (multi_search != nullptr && multi_search->results_size() == std::ssize(documents)) {
    out += R"({"results":[)";
    for (int i = 0; i < multi_search->results_size(); ++i) {
      if (i > 0) out += ',';
      AppendJson(multi_search->results(i), out, JsonDefaults::kOmit, documents[i]);
    }
    out += "]}";
  } else {
    AppendJson(response, out, JsonDefaults::kOmit, documents.front());
  }
  out += '\n';
  return absl::OkStatus();
}

}  // namespace fieldstone::http
