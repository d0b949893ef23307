#include "indexer/formats/text_rows.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/status_macros.h"
#include "indexer/formats/line_reader.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {
namespace {

// Whether `cell` is in quotes, with any quote inside it doubled.
bool IsQuoted(absl::string_view cell) {
  return absl::ConsumePrefix(&cell, "\"") && absl::ConsumeSuffix(&cell, "\"") &&
         !absl::StrContains(absl::StrReplaceAll(cell, {{"\"\"", ""}}), '"');
}

// The offset of the tab that ends the cell at `begin`, or the size of `line`. A quoted cell may
// contain tabs.
size_t FindCellEnd(std::string_view line, size_t begin) {
  if (line.substr(begin).starts_with('"')) {
    size_t quote = line.find('"', begin + 1);
    while (quote < line.size() && line.substr(quote).starts_with("\"\"")) {
      quote = line.find('"', quote + 2);
    }
    if (quote < line.size() && (quote + 1 == line.size() || line[quote + 1] == '\t')) {
      return quote + 1;
    }
  }
  return std::min(line.find('\t', begin), line.size());
}

}  // namespace

absl::Status ForEachLine(const std::string& path,
                         absl::FunctionRef<absl::Status(std::string_view)> visit) {
  const auto validate_and_visit = [&](const Line& line) {
    if (line.too_long) return absl::InvalidArgumentError("the line is longer than 1 MiB");
    if (IsUtf8(line.text)) return visit(line.text);
    return absl::InvalidArgumentError("the line is not valid UTF-8: save the file as UTF-8");
  };
  ASSIGN_OR_RETURN(LineReader reader, LineReader::Open(path, kMaxRowBytes));
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<Line> line, reader.Next());
    if (!line) return absl::OkStatus();
    if (const absl::Status status = validate_and_visit(*line); !status.ok()) {
      return reader.file().MakeError(std::string(status.message()), line->number);
    }
  }
}

std::vector<std::string> SplitAtTabs(std::string_view line) {
  std::vector<std::string> cells;
  for (size_t begin = 0; begin <= line.size();) {
    const size_t end = FindCellEnd(line, begin);
    cells.push_back(TrimWhitespace(line.substr(begin, end - begin)));
    begin = end + 1;
  }
  // Spreadsheets quote every cell, or those with a quote or a tab. Other quotes mark a phrase.
  const bool quotes_all =
      IsQuoted(cells[0]) && std::ranges::all_of(cells, [](const std::string& cell) {
        return cell.empty() || IsQuoted(cell);
      });
  for (std::string& cell : cells) {
    if (IsQuoted(cell) &&
        (quotes_all || absl::StrContains(cell, "\"\"") || absl::StrContains(cell, '\t'))) {
      cell = absl::StrReplaceAll(cell.substr(1, cell.size() - 2), {{"\"\"", "\""}});
    }
  }
  return cells;
}

std::optional<JsonObject> ParseJsonLine(std::string_view line) {
  const size_t first = line.find_first_not_of(' ');
  return first < line.size() && line[first] == '{' ? JsonObject::Parse(line) : std::nullopt;
}

bool IsColumnNamed(const std::string& cell, std::initializer_list<std::string_view> names) {
  const std::string name =
      absl::StrReplaceAll(ToLowerAscii(cell), {{"_", ""}, {"-", ""}, {" ", ""}});
  return std::ranges::count(names, name) > 0;
}

std::optional<size_t> FindColumn(const std::vector<std::string>& header,
                                 std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto cell = std::ranges::find_if(
        header, [&](const auto& column) { return IsColumnNamed(column, {name}); });
    if (cell != header.end()) return cell - header.begin();
  }
  return std::nullopt;
}

std::optional<std::string> FindFirstText(const JsonObject& object,
                                         std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (object.Find(key) != nullptr) return object.GetText(key);
  }
  return std::nullopt;
}

}  // namespace fieldstone::indexer
