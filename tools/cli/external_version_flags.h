#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "fieldstone/v1/document.pb.h"
#include "tools/cli/command.h"

namespace fieldstone::cli {

// --external-version and --version-type, for the commands that write documents by id.
class ExternalVersionFlags {
 public:
  void DeclareFlags(Command& command);

  // Returns a usage error if --version-type needs an --external-version that was not given.
  absl::Status CheckUsage() const;

  bool is_given() const { return version_ || type_ != v1::VERSION_TYPE_UNSPECIFIED; }
  const std::optional<uint64_t>& version() const { return version_; }
  v1::VersionType type() const { return type_; }

 private:
  std::optional<uint64_t> version_;
  v1::VersionType type_ = v1::VERSION_TYPE_UNSPECIFIED;
};

}  // namespace fieldstone::cli
