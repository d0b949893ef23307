#pragma once

#include "absl/status/status.h"

namespace google::protobuf {
class Message;
}

// Hides where shards are, their addresses and directories, from keys that are limited to some
// collections. A shard is then named by its number alone.
namespace fieldstone::auth {

// Keeps the code and the reason. The cause of a shard's failure is dropped unless it concerns the
// request, since it may quote hosts and paths in any form.
absl::Status RedactLocations(const absl::Status& status);

// Redacts any response of the public API in place.
void RedactLocations(google::protobuf::Message& response);

}  // namespace fieldstone::auth
