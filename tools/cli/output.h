#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace google::protobuf {
class Message;
}

// Writes results to standard output and diagnostics to standard error, and formats numbers. Only
// one thread may write to standard output.
namespace fieldstone::cli {

// Write to standard output. FlushOutput() returns any write error.
void Print(std::string_view text);
void PrintLine(std::string_view text);
// Prints proto3 JSON on one line. Empty lists and zeros are included, so that scripts always find
// their keys. A document's `json` is printed as its `fields`, with its numbers verbatim.
absl::Status PrintJson(const google::protobuf::Message& message);
// Prints `rows` in aligned columns, through ToPrintable(). `alignment` has an 'l' or an 'r' for
// each column.
void PrintTable(std::string_view alignment, std::vector<std::vector<std::string>> rows);

// Returns false once a write to standard output has failed.
bool IsOutputOpen();
// Flushes standard output and returns the first write error. EPIPE, as `head` causes, is not an
// error.
absl::Status FlushOutput();

// Print one line to standard error, through ToPrintable(). A warning has the prefix "fieldstone: ".
void PrintToStderr(std::string_view line);
void PrintWarning(std::string_view message);

// Replaces the control, line break and bidirectional control characters in `text`, so that it is
// safe for a terminal, and truncates it to `max_characters`.
std::string ToPrintable(std::string_view text, size_t max_characters = SIZE_MAX);

// Return strings such as "1,204", "1 document", "1,204 documents" and "3.5 MiB".
std::string FormatCount(double count);
std::string FormatCount(double count, std::string_view noun);
std::string FormatBytes(double bytes);

}  // namespace fieldstone::cli
