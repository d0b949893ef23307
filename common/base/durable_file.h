#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

// File system changes that survive a power loss once they have returned success. Like
// FileDescriptor, these return errno values, which each caller maps to its own status codes.
namespace fieldstone {

// Returns the message "cannot ACTION PATH: CAUSE".
std::string FormatSystemError(const char* action, const std::filesystem::path& path,
                              std::error_code error);

// Makes the contents of a file, or the entries of a directory, durable.
[[nodiscard]] std::error_code SyncPath(const std::filesystem::path& path);

// Creates each missing component of `path` and syncs its parent. Does not check that an existing
// `path` is a directory.
[[nodiscard]] std::error_code CreateDirectoriesDurably(const std::filesystem::path& path);

// Creates or truncates `path`, writes `contents`, and syncs the file and then its directory. Not
// atomic: a crash can leave a prefix.
[[nodiscard]] std::error_code WriteFileDurably(const std::filesystem::path& path,
                                               std::string_view contents);

// Renames `from` to `to`, which must be in the same directory, and syncs that directory.
[[nodiscard]] std::error_code RenameDurably(const std::filesystem::path& from,
                                            const std::filesystem::path& to);

struct ReplaceFileOptions {
  // Appended to the path to name the temporary file. Concurrent writers need different suffixes.
  std::string temporary_suffix;
  // Permissions of the new file, before the umask.
  mode_t mode = 0666;
  // Whether to copy the owner, group and permissions of an existing file, and fail if that fails.
  bool preserve_ownership = false;
};

// Creates or replaces `path` by renaming a synced temporary file, so that readers and crashes see
// either the old or the new contents. Removes the temporary file on failure.
[[nodiscard]] std::error_code ReplaceFileAtomically(const std::filesystem::path& path,
                                                    std::string_view contents,
                                                    const ReplaceFileOptions& options);

}  // namespace fieldstone
