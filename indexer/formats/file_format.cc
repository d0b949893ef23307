#include "indexer/formats/file_format.h"

#include <utility>

#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {
namespace {

constexpr std::string_view kCompressionExtensions[] = {".gz", ".zst", ".zstd"};

constexpr std::pair<std::string_view, FileFormat> kFormatExtensions[] = {
    {".json", FileFormat::kJson},         {".jsonl", FileFormat::kJson},
    {".ndjson", FileFormat::kJson},       {".csv", FileFormat::kTable},
    {".tsv", FileFormat::kTable},         {".html", FileFormat::kHtml},
    {".htm", FileFormat::kHtml},          {".xhtml", FileFormat::kHtml},
    {".md", FileFormat::kMarkdown},       {".mdx", FileFormat::kMarkdown},
    {".markdown", FileFormat::kMarkdown},
};

bool RemoveExtension(std::string_view& name, std::string_view extension) {
  if (name.size() < extension.size() ||
      !EqualsIgnoreCase(name.substr(name.size() - extension.size()), extension)) {
    return false;
  }
  name.remove_suffix(extension.size());
  return true;
}

std::pair<std::string_view, FileFormat> SplitFileName(std::string_view name) {
  std::string_view stem = name;
  for (const std::string_view extension : kCompressionExtensions) RemoveExtension(stem, extension);
  for (const auto& [extension, format] : kFormatExtensions) {
    if (RemoveExtension(stem, extension)) return {stem, format};
  }
  return {name, FileFormat::kUnknown};
}

}  // namespace

FileFormat GetFormatFromName(std::string_view name) { return SplitFileName(name).second; }

std::string_view StripFormatExtension(std::string_view name) { return SplitFileName(name).first; }

}  // namespace fieldstone::indexer
