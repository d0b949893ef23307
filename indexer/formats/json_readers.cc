#include "indexer/formats/json_readers.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status_macros.h"
#include "indexer/formats/line_reader.h"

namespace fieldstone::indexer {
namespace {

using LineViews = std::vector<absl::string_view>;

bool StartsObject(absl::string_view line) { return absl::StartsWith(line, "{"); }

bool IsArrayOfObjects(const LineViews& lines) {
  absl::string_view first = lines[0];
  if (!absl::ConsumePrefix(&first, "[")) return false;
  if (absl::EndsWith(first, "]") && lines.size() > 1 && StartsObject(lines[1])) return false;
  first = absl::StripLeadingAsciiWhitespace(first);
  return first.empty() || first == "]" || StartsObject(first);
}

class JsonLinesReader : public RecordReader {
 public:
  explicit JsonLinesReader(TextFile file) : lines_(std::move(file), kMaxDocumentBytes) {}

  absl::StatusOr<std::optional<Record>> Next(Deadline deadline) override {
    ASSIGN_OR_RETURN(const std::optional<Line> line, lines_.Next(deadline));
    if (!line) return std::nullopt;
    if (line->too_long) return Record::MakeTooLarge(line->number);
    return Record{.line = line->number, .json = std::string(line->text)};
  }

  const TextFile& file() const override { return lines_.file(); }

 private:
  LineReader lines_;
};

// Finds the end of each value from quotes and brackets alone. The rest of the grammar is checked by
// DocumentParser, which needs a whole value in memory.
class JsonValuesReader : public RecordReader {
 public:
  explicit JsonValuesReader(TextFile file) : file_(std::move(file)) {}

  absl::StatusOr<std::optional<Record>> Next(Deadline deadline) override {
    while (true) {
      while (!remaining_.empty()) {
        ASSIGN_OR_RETURN(const bool complete, in_string_ ? ScanString() : ScanOutsideString());
        if (complete) return TakeValue();
      }
      chunk_.clear();
      ASSIGN_OR_RETURN(const bool has_more, file_.Append(chunk_, deadline));
      remaining_ = chunk_;
      if (has_more) continue;
      if (in_array_ || depth_ > 0 || in_string_) {
        return file_.MakeError("the file ends before its last closing bracket", line_);
      }
      if (value_.empty()) return std::nullopt;
      return TakeValue();
    }
  }

  const TextFile& file() const override { return file_; }

 private:
  // These two consume a prefix of remaining_, and return whether a value is complete.
  absl::StatusOr<bool> ScanString() {
    const auto is_special = [](char c) { return c == '"' || c == '\\' || c == '\n'; };
    if (std::exchange(escaped_, false)) {
      ConsumeIntoValue(1);
    } else if (const size_t plain_length =
                   std::ranges::find_if(remaining_, is_special) - remaining_.begin()) {
      ConsumeIntoValue(plain_length);
    } else if (remaining_[0] == '\n') {
      // Recovery is impossible: later quotes could be opening or closing ones.
      return file_.MakeError("not valid JSON: a string is not closed; the rest was not read",
                             line_);
    } else {
      escaped_ = remaining_[0] == '\\';
      in_string_ = escaped_;
      ConsumeIntoValue(1);
    }
    return false;
  }

  absl::StatusOr<bool> ScanOutsideString() {
    const char c = remaining_[0];
    const bool is_space = absl::ascii_isspace(c);
    const bool is_outer_delimiter = depth_ == 0 && (c == ',' || c == (in_array_ ? ']' : '['));
    if (depth_ == 0 && !value_.empty() && (is_outer_delimiter || c == '\n' || c == '{')) {
      return true;
    }
    if (is_space || is_outer_delimiter) {
      if (is_outer_delimiter && c != ',') in_array_ = !in_array_;
      if (c == '\n') ++line_;
      after_space_ = true;
      remaining_.remove_prefix(1);
      return false;
    }
    if (value_.empty()) first_line_ = line_;
    // Dropping this space would make "1 2" valid.
    if (std::exchange(after_space_, false) && !value_.empty() && IsLiteralCharacter(c) &&
        IsLiteralCharacter(value_.back())) {
      value_ += ' ';
    }
    ConsumeIntoValue(1);
    in_string_ = c == '"';
    if (c == '{' || c == '[') ++depth_;
    return (c == '}' || c == ']') && depth_ > 0 && --depth_ == 0;
  }

  static bool IsLiteralCharacter(char c) { return !absl::StrContains("{}[],:\"", c); }

  void ConsumeIntoValue(size_t byte_count) {
    if (value_.size() <= kMaxDocumentBytes) value_ += remaining_.substr(0, byte_count);
    remaining_.remove_prefix(byte_count);
  }

  Record TakeValue() {
    std::string json = std::exchange(value_, {});
    if (json.size() > kMaxDocumentBytes) return Record::MakeTooLarge(first_line_);
    return {.line = first_line_, .json = std::move(json)};
  }

  TextFile file_;
  std::string chunk_;
  std::string_view remaining_;
  int64_t line_ = 1;
  bool in_array_ = false;

  // The value being read.
  std::string value_;
  int64_t first_line_ = 0;
  size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool after_space_ = false;
};

}  // namespace

JsonLayout FindJsonLayout(std::string_view start) {
  LineViews lines = absl::StrSplit(absl::string_view(start.data(), start.size()),
                                   absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  for (absl::string_view& line : lines) line = absl::StripAsciiWhitespace(line);
  // A comment or a code fence above the JSON is a bad line, and says nothing of the layout.
  std::erase_if(lines, [](absl::string_view line) {
    return absl::StartsWith(line, "//") || absl::StartsWith(line, "```");
  });
  if (lines.empty()) return JsonLayout::kTooShort;
  if (IsArrayOfObjects(lines)) return JsonLayout::kValues;
  if (StartsObject(lines[0]) && !absl::EndsWith(lines[0], "}")) {
    if (lines.size() == 1) return JsonLayout::kTooShort;
    if (absl::StartsWith(lines[1], "\"") && absl::StrContains(lines[1], ':')) {
      return JsonLayout::kValues;
    }
  }
  return std::ranges::any_of(lines, StartsObject) ? JsonLayout::kLines : JsonLayout::kNone;
}

std::unique_ptr<RecordReader> ReadJsonLines(TextFile file) {
  return std::make_unique<JsonLinesReader>(std::move(file));
}

std::unique_ptr<RecordReader> ReadJsonValues(TextFile file) {
  return std::make_unique<JsonValuesReader>(std::move(file));
}

}  // namespace fieldstone::indexer
