#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}

// Serializes protobuf messages as JSON. Protobuf's own printer takes longer for a response than the
// search itself.
namespace fieldstone {

// Appends `text` as a JSON string. Control characters, line separators and bidirectional controls
// are escaped, so that the result is one line and safe to print to a terminal.
void AppendJsonString(std::string_view text, std::string& json);

// Returns `object` without what precedes its first '{', such as white space.
std::string_view TrimToOpeningBrace(std::string_view object);

// Whether to write fields without presence that have their default value.
enum class JsonDefaults : uint8_t { kOmit, kWrite };

// Whether Document.json is written as the string "json" or as the object "fields".
enum class JsonDocuments : uint8_t { kAsString, kAsFields };

// Appends the proto3 JSON form of a generated message, on one line. Maps are sorted by key, so
// equal messages give equal text. Map keys must be strings, and Struct is the only supported
// well-known type.
void AppendJson(const google::protobuf::Message& message, std::string& json,
                JsonDefaults defaults = JsonDefaults::kOmit,
                JsonDocuments documents = JsonDocuments::kAsString);

}  // namespace fieldstone
