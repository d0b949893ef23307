#include "indexer/formats/line_reader.h"

#include <algorithm>
#include <utility>

#include "common/base/status_macros.h"

namespace fieldstone::indexer {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr size_t kNpos = std::string_view::npos;

bool IsBlank(std::string_view text) { return text.find_first_not_of(" \t\r") == kNpos; }

bool UsesCrLineEndings(std::string_view start) {
  const size_t first_return = start.find('\r');
  return start.find('\n') == kNpos && first_return != kNpos && !IsBlank(start.substr(first_return));
}

}  // namespace

absl::StatusOr<LineReader> LineReader::Open(const std::string& path, size_t max_line_bytes) {
  ASSIGN_OR_RETURN(TextFile file, TextFile::Open(path));
  return LineReader(std::move(file), max_line_bytes);
}

LineReader::LineReader(TextFile file, size_t max_line_bytes)
    : file_(std::move(file)), max_line_bytes_(max_line_bytes) {}

absl::StatusOr<std::optional<Line>> LineReader::Next(Deadline deadline) {
  while (true) {
    const size_t end = buffer_.find(terminator_, scan_offset_);
    if (end == kNpos && has_more_input_) {
      scan_offset_ = buffer_.size();
      RETURN_IF_ERROR(FillBuffer(deadline));
      continue;
    }
    if (line_start_ == buffer_.size() && !is_line_truncated_) return std::nullopt;
    const Line line = TakeLine(std::min(end, buffer_.size()));
    if (line.too_long || !IsBlank(line.text)) return line;
  }
}

absl::Status LineReader::FillBuffer(Deadline deadline) {
  // One byte more may be the first half of a CRLF.
  if (scan_offset_ - line_start_ > max_line_bytes_ + 1) {
    is_line_truncated_ = true;
    line_start_ = scan_offset_;
  }
  buffer_.erase(0, line_start_);
  scan_offset_ -= std::exchange(line_start_, 0);

  const bool is_first = line_number_ == 0 && buffer_.empty();
  ASSIGN_OR_RETURN(has_more_input_, file_.Append(buffer_, deadline));
  if (is_first && UsesCrLineEndings(buffer_)) terminator_ = '\r';
  return absl::OkStatus();
}

Line LineReader::TakeLine(size_t end) {
  std::string_view text = std::string_view(buffer_).substr(line_start_, end - line_start_);
  line_start_ = scan_offset_ = std::min(end + 1, buffer_.size());
  while (text.ends_with('\r')) text.remove_suffix(1);
  // Concatenated files keep their byte-order marks.
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const bool too_long = std::exchange(is_line_truncated_, false) || text.size() > max_line_bytes_;
  return {.text = too_long ? "" : text, .number = ++line_number_, .too_long = too_long};
}

}  // namespace fieldstone::indexer
