#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/rpc/auth/key.h"

// The file of API keys. Apart from blank lines and those that begin with "#", it has one for each:
//   name=shop scope=read collections=pages,logs-* rate=100 sha256=HEX
// where collections and rate may be left out. Errors name the line and never quote it.
namespace fieldstone::auth {

// `path` is used only in errors.
absl::StatusOr<std::vector<Grant>> ParseKeyFile(const std::string& path, std::string_view text);

// These replace the file atomically and durably, and preserve its other lines, owner and
// permissions. Concurrent calls, also by other processes, are safe. AddKey() creates a missing
// file.
absl::Status AddKey(const std::string& path, const Grant& grant);
absl::Status RemoveKey(const std::string& path, const std::string& name);

}  // namespace fieldstone::auth
