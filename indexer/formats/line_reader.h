#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "indexer/formats/text_file.h"

namespace fieldstone::indexer {

struct Line {
  // Without the line terminator. Empty if `too_long`.
  std::string_view text;
  // One-based, counting blank lines.
  int64_t number = 0;
  bool too_long = false;
};

// Splits a text file into its non-blank lines, which end in LF, CRLF, CR or the end of the file.
// Memory use is close to `max_line_bytes`, however long a line is. Not thread-safe.
class LineReader {
 public:
  static absl::StatusOr<LineReader> Open(const std::string& path, size_t max_line_bytes);
  LineReader(TextFile file, size_t max_line_bytes);

  // Returns the next line, whose text is valid until the next call, or nullopt at the end. Fails
  // like TextFile::Append(), and may be called again after DEADLINE_EXCEEDED.
  absl::StatusOr<std::optional<Line>> Next(Deadline deadline = kNoDeadline);

  const TextFile& file() const { return file_; }

 private:
  absl::Status FillBuffer(Deadline deadline);
  Line TakeLine(size_t end);

  TextFile file_;
  size_t max_line_bytes_;
  std::string buffer_;
  size_t line_start_ = 0;
  size_t scan_offset_ = 0;  // No terminator lies between line_start_ and here.
  int64_t line_number_ = 0;
  char terminator_ = '\n';
  bool is_line_truncated_ = false;  // The current line exceeded max_line_bytes_.
  bool has_more_input_ = true;
};

}  // namespace fieldstone::indexer
