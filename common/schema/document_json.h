#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/schema/schema.h"

namespace google::protobuf {
class Struct;
}

// Schema-aware edits of JSON documents that a DocumentParser has accepted, on top of
// common/base/json_object.h. Members that an edit does not change keep their order and their text.
namespace fieldstone {

// Applies a JSON merge patch (RFC 7396). At the top level, "id" and the keys that `schema` names
// match case-insensitively, unless `json` has the exact key.
absl::StatusOr<std::string> MergePatch(std::string_view json, std::string_view patch,
                                       const Schema& schema);

// Returns `json` on one line, with `id` as its first member if it has no "id" key.
absl::StatusOr<std::string> ToJsonLine(std::string_view json, std::string_view id);

// Replaces `object` with `json`, whose numbers become doubles. An integer that a double would
// round becomes a string, as does every value of `schema`'s integer attributes from 2^53 on.
absl::Status ReadStruct(std::string_view json, google::protobuf::Struct& object,
                        const Schema* schema = nullptr);

}  // namespace fieldstone
