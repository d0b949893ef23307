#include "tools/relevance/profile_file.h"

#include <fcntl.h>
#include <spdlog/fmt/fmt.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/durable_file.h"
#include "common/base/file_descriptor.h"
#include "common/base/json_object.h"
#include "fieldstone/v1/profile.pb.h"

namespace fieldstone::relevance {
namespace {

namespace fs = std::filesystem;

absl::Status ToWriteStatus(const std::string& path, std::error_code error) {
  if (!error) return absl::OkStatus();
  return absl::FailedPreconditionError(FormatSystemError("write", path, error));
}

}  // namespace

std::string FormatProfileFile(const Profile& profile, const Schema& schema) {
  std::vector<std::string> fields;
  fields.reserve(profile.field_count);
  for (int field = 0; field < profile.field_count; ++field) {
    fields.push_back(fmt::format(R"(    {}: {{"weight": {}, "b": {}}})",
                                 ToJsonString(schema.fields()[field]), profile.field_weight[field],
                                 profile.field_b[field]));
  }
  return fmt::format(R"({{
  "scorer": "{}",
  "k1": {},
  "b": {},
  "titleBonus": {},
  "exactTitleFirst": {},
  "classicScale": {},
  "fields": {{
{}
  }}
}}
)",
                     profile.ToProto(schema).scorer(), profile.k1, profile.b, profile.title_bonus,
                     profile.exact_title_first, profile.classic_scale,
                     absl::StrJoin(fields, ",\n"));
}

absl::Status CheckProfileFileWritable(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    return ToWriteStatus(path, std::make_error_code(std::errc::is_a_directory));
  }
  const fs::path checked_path =
      fs::exists(path, ignored) ? fs::path(path) : fs::absolute(path, ignored).parent_path() / "";
  if (access(checked_path.c_str(), W_OK) == 0) return absl::OkStatus();
  return ToWriteStatus(path, GetLastSystemError());
}

absl::Status WriteProfileFile(const std::string& path, const Profile& profile,
                              const Schema& schema) {
  const std::string text = FormatProfileFile(profile, schema);
  if (std::error_code ignored; fs::is_regular_file(fs::symlink_status(path, ignored))) {
    const ReplaceFileOptions options{.temporary_suffix = absl::StrCat(".", getpid(), ".tmp")};
    return ToWriteStatus(path, ReplaceFileAtomically(path, text, options));
  }
  const FileDescriptor file = FileDescriptor::Open(path, O_WRONLY | O_CREAT | O_TRUNC);
  return ToWriteStatus(path, file.valid() ? file.Append(text) : GetLastSystemError());
}

}  // namespace fieldstone::relevance
