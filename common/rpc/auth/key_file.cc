#include "common/rpc/auth/key_file.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/durable_file.h"
#include "common/base/file_descriptor.h"
#include "common/base/status_macros.h"
#include "common/rpc/file_watcher.h"

namespace fieldstone::auth {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

constexpr size_t kHashDigits = 64;

Lines SplitLines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Lines lines = absl::StrSplit(
      absl::StrReplaceAll({text.data(), text.size()}, {{"\r\n", "\n"}, {"\r", "\n"}}), '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

bool IsKeyLine(const std::string& line) {
  const absl::string_view text = absl::StripAsciiWhitespace(line);
  return !text.empty() && text.front() != '#';
}

absl::Status SetField(const std::string& field, const std::string& value, Grant& grant) {
  if (field == "name") {
    grant.name = value;
  } else if (field == "scope") {
    ASSIGN_OR_RETURN(grant.scope, ParseScope(value));
  } else if (field == "collections") {
    grant.collections = absl::StrSplit(value, ',');
  } else if (field == "rate") {
    if (!absl::SimpleAtoi(value, &grant.rate) || grant.rate < 1 || grant.rate > kMaxRate) {
      return absl::InvalidArgumentError(absl::StrCat("the rate must be from 1 to ", kMaxRate));
    }
  } else if (field == "sha256") {
    if (value.size() != kHashDigits || !std::ranges::all_of(value, absl::ascii_isxdigit)) {
      return absl::InvalidArgumentError("sha256 must be 64 hexadecimal digits");
    }
    grant.hash = absl::HexStringToBytes(value);
  } else {
    return absl::InvalidArgumentError(
        "each word must begin with name=, scope=, collections=, rate= or sha256=");
  }
  return absl::OkStatus();
}

absl::StatusOr<Grant> ParseLine(const std::string& line) {
  Grant grant;
  std::set<std::string> fields;
  for (const absl::string_view word :
       absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(word, absl::MaxSplits('=', 1));
    RETURN_IF_ERROR(SetField(parts.first, parts.second, grant));
    if (!fields.insert(parts.first).second) {
      return absl::InvalidArgumentError(parts.first + " is given twice");
    }
  }
  for (const char* const field : {"name", "scope", "sha256"}) {
    if (!fields.contains(field))
      return absl::InvalidArgumentError(absl::StrCat("it has no ", field));
  }
  RETURN_IF_ERROR(grant.Check());
  return grant;
}

// The hash comes last, so that a truncated line is rejected instead of granting more.
std::string FormatLine(const Grant& grant) {
  std::string line = absl::StrCat("name=", grant.name, " scope=", GetScopeName(grant.scope));
  if (!grant.collections.empty()) line += " collections=" + absl::StrJoin(grant.collections, ",");
  if (grant.rate > 0) absl::StrAppend(&line, " rate=", grant.rate);
  return line + " sha256=" + absl::BytesToHexString(grant.hash);
}

Lines::iterator FindKeyLine(Lines& lines, const std::string& name) {
  return std::ranges::find_if(lines, [&](const std::string& line) {
    return IsKeyLine(line) && ParseLine(line)->name == name;
  });
}

absl::Status ToWriteStatus(const fs::path& path, std::error_code error) {
  return error ? absl::FailedPreconditionError(FormatSystemError("write", path, error))
               : absl::OkStatus();
}

// Calls `edit` with the validated lines, under a lock on the directory, and writes the result.
absl::Status EditKeyFile(const std::string& given_path, bool may_create,
                         const std::function<absl::Status(Lines&)>& edit) {
  std::error_code error;
  const fs::path path = fs::weakly_canonical(fs::absolute(given_path, error), error);
  const FileDescriptor directory = FileDescriptor::OpenDirectory(path.parent_path());
  RETURN_IF_ERROR(
      ToWriteStatus(given_path, directory.valid() ? directory.Lock() : GetLastSystemError()));

  std::string text;
  if (!may_create || fs::exists(path, error)) {
    ASSIGN_OR_RETURN(text, rpc::ReadSmallFile(given_path));
  }
  RETURN_IF_ERROR(ParseKeyFile(given_path, text).status());
  Lines lines = SplitLines(text);
  RETURN_IF_ERROR(edit(lines));
  lines.emplace_back();
  // A server that could no longer read the file would keep accepting a revoked key.
  const ReplaceFileOptions options = {
      .temporary_suffix = ".fieldstone-draft", .mode = 0644, .preserve_ownership = true};
  return ToWriteStatus(path, ReplaceFileAtomically(path, absl::StrJoin(lines, "\n"), options));
}

}  // namespace

absl::StatusOr<std::vector<Grant>> ParseKeyFile(const std::string& path, std::string_view text) {
  std::vector<Grant> grants;
  std::set<std::string> names;
  std::set<std::string> hashes;
  int line_number = 0;
  for (const std::string& line : SplitLines(text)) {
    ++line_number;
    if (!IsKeyLine(line)) continue;
    absl::StatusOr<Grant> grant = ParseLine(line);
    if (grant.ok() && !(names.insert(grant->name).second && hashes.insert(grant->hash).second)) {
      grant = absl::InvalidArgumentError("an earlier key has the same name or hash");
    }
    if (!grant.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(path, ", line ", line_number, ": ", grant.status().message()));
    }
    grants.push_back(*std::move(grant));
  }
  return grants;
}

absl::Status AddKey(const std::string& path, const Grant& grant) {
  RETURN_IF_ERROR(grant.Check());
  return EditKeyFile(path, /*may_create=*/true, [&](Lines& lines) {
    if (FindKeyLine(lines, grant.name) != lines.end()) {
      return absl::AlreadyExistsError(absl::StrCat(path, " already has a key '", grant.name,
                                                   "': choose another name, or revoke it first"));
    }
    lines.push_back(FormatLine(grant));
    return absl::OkStatus();
  });
}

absl::Status RemoveKey(const std::string& path, const std::string& name) {
  RETURN_IF_ERROR(Grant{.name = name}.Check());
  return EditKeyFile(path, /*may_create=*/false, [&](Lines& lines) {
    const auto found = FindKeyLine(lines, name);
    if (found == lines.end()) {
      return absl::NotFoundError(
          absl::StrCat(path, " has no key '", name, "': `fieldstone key list` shows the names"));
    }
    lines.erase(found);
    return absl::OkStatus();
  });
}

}  // namespace fieldstone::auth
