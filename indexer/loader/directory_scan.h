#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "indexer/formats/bounded_name_set.h"
#include "indexer/formats/file_format.h"
#include "indexer/formats/input_file.h"
#include "indexer/formats/origin.h"

// Lists the input files at a path.
namespace fieldstone::indexer {

struct ScanOptions {
  // Glob patterns. One with a slash matches a path relative to the directory, and any other matches
  // a name at any depth. A directory that matches selects everything in it.
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  // The values for Origin. An empty `source` means each directory's canonical path.
  std::string source;
  std::string id_prefix;
  // Whether symbolic links may lead out of the directory.
  bool follow_external_links = false;
};

// The result of scanning one path that the user gave.
struct Scan {
  // Whether this is a directory and the relative path `file` is missing from it, or is reached
  // through one of `external_links`.
  bool IsFileMissing(const std::string& file) const;

  std::string path;
  bool is_directory = false;
  // Whether the path is standard input, or exists but is neither a file nor a directory.
  bool is_pipe = false;
  // The origin of the files, without `file`.
  Origin origin;
  // Sorted by path.
  std::vector<InputFile> files;
  // The paths that could not be read, as "path: cause".
  std::vector<std::string> errors;
  // The number of files of unknown format, and their extensions.
  int64_t skipped_file_count = 0;
  BoundedNameSet skipped_extensions;
  // The relative paths of the symbolic links that were not followed.
  std::set<std::string> external_links;
  // The `include` and `exclude` patterns that matched something in the directory.
  std::set<std::string> matched_patterns;
};

// If `path` is a directory, lists the files of known formats under it, except hidden files and
// node_modules. Symbolic links are followed within it, and each directory is visited once. Any
// other path gives a single file, in `format` unless that is kUnknown.
Scan ScanPath(const std::string& path, FileFormat format, const ScanOptions& options);

}  // namespace fieldstone::indexer
