#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "indexer/formats/record.h"

// Record readers for JSON Lines, JSON arrays and concatenated JSON objects.
namespace fieldstone::indexer {

enum class JsonLayout : uint8_t {
  kLines,     // One object a line, though it may begin with bad lines.
  kValues,    // An array, or objects that span lines.
  kTooShort,  // One of the two above: more text is needed to decide.
  kNone,      // No line opens an object.
};

// Detects the layout from `start`, a prefix of the file of any length.
JsonLayout FindJsonLayout(std::string_view start);

// Returns a reader whose records are the lines of `file`, unchanged.
std::unique_ptr<RecordReader> ReadJsonLines(TextFile file);

// Returns a reader whose records are the elements of an array, or consecutive objects, each
// rewritten as one line. It buffers one record at a time.
std::unique_ptr<RecordReader> ReadJsonValues(TextFile file);

}  // namespace fieldstone::indexer
