#include "indexer/loader/directory_scan.h"

#include <fnmatch.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>
#include <system_error>
#include <utility>

#include "indexer/formats/string_util.h"
#include "indexer/formats/text_file.h"

namespace fieldstone::indexer {
namespace {

namespace fs = std::filesystem;

bool MatchesPattern(std::string pattern, const fs::path& relative_path) {
  if (pattern.ends_with('/')) pattern.pop_back();
  if (pattern.starts_with("**/") && MatchesPattern(pattern.substr(3), relative_path)) return true;
  const bool is_path = pattern.find('/') != std::string::npos;
  if (pattern.starts_with("./")) pattern.erase(0, 1);
  if (pattern.starts_with('/')) pattern.erase(0, 1);
  const auto matches = [&](const fs::path& path) {
    return fnmatch(pattern.c_str(), path.c_str(), FNM_LEADING_DIR) == 0;
  };
  return is_path ? matches(relative_path)
                 : std::any_of(relative_path.begin(), relative_path.end(), matches);
}

bool MatchesAny(const std::vector<std::string>& patterns, const fs::path& relative_path) {
  return std::ranges::any_of(
      patterns, [&](const auto& pattern) { return MatchesPattern(pattern, relative_path); });
}

bool IsIncluded(const fs::path& relative_path, const ScanOptions& options) {
  return !MatchesAny(options.exclude, relative_path) &&
         (options.include.empty() || MatchesAny(options.include, relative_path));
}

void AddFile(Scan& scan, const fs::path& path, const fs::path& relative_path, FileFormat format) {
  std::error_code error;
  const uint64_t bytes = fs::file_size(path == kStandardInput ? "/dev/stdin" : path, error);
  scan.files.push_back({path, scan.origin, format, error ? 0 : bytes});
  scan.files.back().origin.file = relative_path;
}

class DirectoryWalker {
 public:
  DirectoryWalker(Scan& scan, const ScanOptions& options) : scan_(scan), options_(options) {}

  void Run(const fs::path& real_root) {
    real_root_ = real_root;
    // A link to an ancestor would include all of the root's siblings.
    for (fs::path ancestor = real_root; ancestor.has_relative_path();) {
      ancestor = ancestor.parent_path();
      visited_.insert(ancestor);
    }
    // Linked directories are visited last, so that a directory is listed under its real name if it
    // has one.
    for (linked_directories_.emplace_back(); !linked_directories_.empty();
         linked_directories_.pop_front()) {
      VisitDirectory(linked_directories_.front());
    }
    std::ranges::sort(scan_.files, {}, &InputFile::path);
  }

 private:
  void VisitDirectory(const fs::path& relative_path) {
    const fs::path directory = scan_.path / relative_path;
    std::error_code error;
    const fs::path real_path = fs::canonical(directory, error);
    if (error) return AddError(directory, error);
    if (!visited_.insert(real_path).second) return;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator entry(directory, error);
         !error && entry != fs::directory_iterator(); entry.increment(error)) {
      entries.push_back(*entry);
    }
    if (error) return AddError(directory, error);
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      VisitEntry(entry, relative_path / entry.path().filename());
    }
  }

  void VisitEntry(const fs::directory_entry& entry, const fs::path& relative_path) {
    for (const auto* patterns : {&options_.include, &options_.exclude}) {
      for (const std::string& pattern : *patterns) {
        if (MatchesPattern(pattern, relative_path)) scan_.matched_patterns.insert(pattern);
      }
    }
    const std::string name = relative_path.filename();
    if (name.starts_with('.') || name == "node_modules" ||
        MatchesAny(options_.exclude, relative_path)) {
      return;
    }
    const FileFormat format = GetFormatFromName(name);
    std::error_code error;
    const fs::file_status status = entry.status(error);
    if (error) {
      // A broken link is an error if it may have pointed to a document or a directory.
      const bool is_relevant = format != FileFormat::kUnknown || !relative_path.has_extension();
      if (is_relevant && error != std::errc::too_many_symbolic_link_levels) {
        AddError(entry.path(), error);
      }
    } else if (!options_.follow_external_links && IsExternalLink(entry)) {
      scan_.external_links.insert(relative_path);
    } else if (fs::is_directory(status) && entry.is_symlink(error)) {
      linked_directories_.push_back(relative_path);
    } else if (fs::is_directory(status)) {
      VisitDirectory(relative_path);
    } else if (!IsIncluded(relative_path, options_)) {
      return;
    } else if (fs::is_regular_file(status) && format != FileFormat::kUnknown) {
      AddFile(scan_, entry.path(), relative_path, format);
    } else {
      ++scan_.skipped_file_count;
      scan_.skipped_extensions.Add(
          relative_path.has_extension() ? ToLowerAscii(relative_path.extension().string()) : name);
    }
  }

  // Also true for a link that cannot be resolved.
  bool IsExternalLink(const fs::directory_entry& entry) const {
    std::error_code error;
    if (!entry.is_symlink(error)) return false;
    const fs::path target = fs::canonical(entry.path(), error);
    return std::mismatch(real_root_.begin(), real_root_.end(), target.begin(), target.end())
               .first != real_root_.end();
  }

  void AddError(const fs::path& path, const std::error_code& error) {
    scan_.errors.push_back(path.string() + ": cannot be read: " + error.message());
  }

  Scan& scan_;
  const ScanOptions& options_;
  fs::path real_root_;
  std::set<fs::path> visited_;
  std::deque<fs::path> linked_directories_;
};

}  // namespace

bool Scan::IsFileMissing(const std::string& file) const {
  if (!is_directory) return false;
  for (fs::path prefix = file; prefix.has_relative_path(); prefix = prefix.parent_path()) {
    if (external_links.contains(prefix)) return true;
  }
  std::error_code error;
  return fs::status(fs::path(path) / file, error).type() == fs::file_type::not_found;
}

Scan ScanPath(const std::string& path, FileFormat format, const ScanOptions& options) {
  Scan scan{.path = path, .origin = {.source = options.source, .id_prefix = options.id_prefix}};
  const auto set_source = [&](const fs::path& directory) {
    if (options.source.empty()) scan.origin.source = directory;
  };
  if (format == FileFormat::kUnknown) format = GetFormatFromName(path);
  std::error_code error;
  const fs::path real_path = path == kStandardInput ? fs::path() : fs::canonical(path, error);
  if (fs::is_directory(real_path, error)) {
    scan.is_directory = true;
    set_source(real_path);
    DirectoryWalker(scan, options).Run(real_path);
  } else if (!fs::is_regular_file(real_path, error)) {
    scan.is_pipe = path == kStandardInput || fs::exists(path, error);
    AddFile(scan, path, path, format);
  } else if (IsIncluded(fs::path(path).filename(), options)) {
    // A page's name is its id, so it keeps the name of a link.
    const fs::path named_path = IsPage(format) ? fs::absolute(path, error) : real_path;
    set_source(fs::canonical(named_path.parent_path(), error));
    AddFile(scan, path, named_path.filename(), format);
  }
  return scan;
}

}  // namespace fieldstone::indexer
