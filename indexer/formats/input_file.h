#pragma once

#include <cstdint>
#include <string>

#include "indexer/formats/file_format.h"
#include "indexer/formats/origin.h"

namespace fieldstone::indexer {

// A file or pipe to read documents from.
struct InputFile {
  // The path to open, which is also its name in messages.
  std::string path;
  Origin origin;
  FileFormat format = FileFormat::kUnknown;
  uint64_t bytes = 0;  // 0 if unknown.
};

}  // namespace fieldstone::indexer
