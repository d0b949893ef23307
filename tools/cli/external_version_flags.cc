#include "tools/cli/external_version_flags.h"

#include <string>

#include "absl/strings/ascii.h"
#include "tools/cli/flag_values.h"

namespace fieldstone::cli {

void ExternalVersionFlags::DeclareFlags(Command& command) {
  command.AddOption("--external-version", "N", BindVersion(version_),
                    "Your own system's version of this change.\nFail if the stored one is as high");
  const auto parse_type = [this](const std::string& text) {
    const bool parsed =
        v1::VersionType_Parse("VERSION_TYPE_" + absl::AsciiStrToUpper(text), &type_);
    return parsed && type_ != v1::VERSION_TYPE_UNSPECIFIED
               ? absl::OkStatus()
               : absl::InvalidArgumentError("give external, external_gte or force");
  };
  command.AddOption("--version-type", "TYPE", parse_type,
                    "external (default); external_gte also accepts an equal\n"
                    "version; force replaces or erases the stored one");
}

absl::Status ExternalVersionFlags::CheckUsage() const {
  if (!is_given() || version_ || type_ == v1::VERSION_TYPE_FORCE) return absl::OkStatus();
  return UsageError("--version-type external and external_gte need --external-version N");
}

}  // namespace fieldstone::cli
