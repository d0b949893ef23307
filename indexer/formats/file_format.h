#pragma once

#include <cstdint>
#include <string_view>

// The input formats, and their detection from file names.
namespace fieldstone::indexer {

enum class FileFormat : uint8_t { kUnknown, kJson, kTable, kHtml, kMarkdown };

// Detects the format from the extension of `name`, ignoring case and any ".gz" or ".zst" suffix.
FileFormat GetFormatFromName(std::string_view name);

// Whether a file of this format is one document.
inline bool IsPage(FileFormat format) {
  return format == FileFormat::kHtml || format == FileFormat::kMarkdown;
}

// Returns `name` without the extensions that GetFormatFromName() recognizes.
std::string_view StripFormatExtension(std::string_view name);

}  // namespace fieldstone::indexer
