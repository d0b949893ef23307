#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/json_text.h"

namespace google::protobuf {
class Descriptor;
class MethodDescriptor;
}  // namespace google::protobuf

// Converts between proto3 JSON and serialized messages.
namespace fieldstone::http {

inline constexpr size_t kMaxJsonDepth = 128;
// Two bytes of JSON can become a message, so bytes alone do not bound a request's cost.
inline constexpr size_t kMaxJsonValues = 2'000'000;
inline constexpr size_t kMaxStreamedRequests = 10'000;

// How to write the documents of a response: one entry, or one for each search of a MultiSearch.
using DocumentForms = std::vector<JsonDocuments>;

struct Requests {
  // The serialized request messages.
  std::vector<std::string> messages;
  // A request for the `fields` view is forwarded as one for the JSON view, which avoids converting
  // each document to a Struct and back.
  DocumentForms documents;
};

// Parses the requests for `method` in `body`: one JSON object, where a blank body means {}, or one
// per line for a client stream. Rejects invalid JSON and unknown or duplicate keys; the error gives
// the path of the value and what was expected.
absl::StatusOr<Requests> ParseRequests(std::string_view body,
                                       const google::protobuf::MethodDescriptor& method);

// Appends the JSON form of `message`, which is a serialized `type`, and a line break.
absl::Status AppendJsonLine(const std::string& message, const google::protobuf::Descriptor& type,
                            const DocumentForms& documents, std::string& out);

}  // namespace fieldstone::http
