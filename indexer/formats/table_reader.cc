#include "indexer/formats/table_reader.h"

#include <csv.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/excerpt.h"
#include "common/base/json_object.h"
#include "common/base/status_macros.h"
#include "indexer/formats/line_reader.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {
namespace {

constexpr std::string_view kCellSeparators = "\t,;|";
constexpr size_t kMaxHeaderSearchLines = 30;
constexpr size_t kMaxColumns = 16'384;

using TableCells = std::vector<std::string>;

enum class ParserQuoting : uint8_t {
  kStrict,   // As in RFC 4180.
  kLenient,  // A quote may also lie inside a cell that does not begin with one.
  kNone,     // Quotes are text.
};

// Splits one row, given line by line.
class RowParser {
 public:
  RowParser(char separator, ParserQuoting quoting) {
    csv_init(&parser_, quoting == ParserQuoting::kStrict ? CSV_STRICT : 0);
    csv_set_delim(&parser_, separator);
    // The buffer grows by this much at a time.
    csv_set_blk_size(&parser_, size_t{64} << 10);
    csv_set_term_func(&parser_, [](unsigned char c) { return c == '\n' ? 1 : 0; });
    constexpr unsigned char kNeverInUtf8 = 0xff;
    if (quoting == ParserQuoting::kNone) csv_set_quote(&parser_, kNeverInUtf8);
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  // Returns false if a quote is misplaced.
  bool Feed(std::string_view text) {
    const auto on_cell = [](void* bytes, size_t size, void* self) {
      TableCells& cells = static_cast<RowParser*>(self)->cells_;
      if (cells.size() <= kMaxColumns) cells.emplace_back(static_cast<const char*>(bytes), size);
    };
    const auto on_row = [](int, void* self) { static_cast<RowParser*>(self)->complete_ = true; };
    return csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this) == text.size();
  }
  bool FeedLine(std::string_view line) { return Feed(line) && Feed("\n"); }

  bool complete() const { return complete_; }
  TableCells TakeCells() { return std::move(cells_); }

 private:
  csv_parser parser_{};
  TableCells cells_;
  bool complete_ = false;
};

// Splits a single-line row. TSV writers seldom quote, so there a leading quote may be text.
std::optional<TableCells> SplitLine(std::string_view line, char separator) {
  RowParser parser(separator, ParserQuoting::kStrict);
  if (parser.FeedLine(line) && parser.complete()) return parser.TakeCells();
  RowParser fallback(separator, separator == '\t' ? ParserQuoting::kNone : ParserQuoting::kLenient);
  if (fallback.FeedLine(line) && fallback.complete()) return fallback.TakeCells();
  return std::nullopt;
}

// The separators of `line` that look like those between cells. Prose has commas too, but before a
// space or at the end of a line.
size_t CountCellSeparators(std::string_view line, char separator) {
  if (separator == '\t') return std::ranges::count(line, separator);
  size_t count = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] != separator) continue;
    if (i + 1 < line.size() ? !absl::ascii_isspace(line[i + 1]) : count > 0) ++count;
  }
  return count;
}

enum class CellShape : uint8_t { kDigits, kIdentifier, kText };

CellShape ClassifyCell(std::string_view cell) {
  if (!cell.empty() && std::ranges::all_of(cell, absl::ascii_isdigit)) return CellShape::kDigits;
  const bool is_text = cell.empty() || cell.find_first_of(" ()[]{}<>") != std::string_view::npos;
  return is_text ? CellShape::kText : CellShape::kIdentifier;
}

size_t CountNonEmpty(std::span<const std::string> cells) {
  return std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
}

// Whether the row is a label such as "Total", followed only by numbers and empty cells.
bool IsTotalsRow(const TableCells& cells) {
  if (cells.empty() || CountNonEmpty(cells) == cells.size()) return false;
  constexpr std::string_view kLabels[] = {"total", "totals", "total:", "grand total", "sum"};
  const auto is_label = [&](std::string_view label) { return EqualsIgnoreCase(label, cells[0]); };
  return std::ranges::any_of(kLabels, is_label) &&
         std::ranges::all_of(std::span(cells).subspan(1), [](const std::string& cell) {
           return std::ranges::none_of(cell, absl::ascii_isalpha);
         });
}

struct TableHeader {
  size_t line_count = 0;  // The lines of the header and of the rows above it.
  char separator = ',';
  TableCells names;
  size_t known_name_count = 0;
};

TableHeader ParseHeaderCandidate(std::string_view line, char separator,
                                 const TableOptions& options) {
  TableHeader header{.separator = separator,
                     .names = SplitLine(line, separator).value_or(TableCells())};
  for (std::string& name : header.names) {
    name = TrimWhitespace(name);
    const auto known = std::ranges::find_if(
        options.known_names,
        [&](const std::string& known_name) { return EqualsIgnoreCase(known_name, name); });
    if (known == options.known_names.end()) continue;
    name = *known;
    ++header.known_name_count;
  }
  return header;
}

// Chooses the row with the most known names, and then the widest: a title above the table may be a
// known name too. If no row has a known name, the result is only used in the error message.
TableHeader FindHeader(std::span<const std::string_view> lines, const TableOptions& options) {
  const auto header_score = [](const TableHeader& row) {
    return std::pair(row.known_name_count, CountNonEmpty(row.names));
  };
  TableHeader best;
  for (size_t i = 0; i < std::min(lines.size(), kMaxHeaderSearchLines); ++i) {
    for (const char separator : kCellSeparators) {
      TableHeader row = ParseHeaderCandidate(lines[i], separator, options);
      row.line_count = i + 1;
      // A row of data can hold a known name by chance, and prose can hold any separator.
      const bool is_data = best.known_name_count > 0 &&
                           row.known_name_count <= best.known_name_count && best.line_count <= i &&
                           best.names.size() > 1 &&
                           (separator != best.separator || row.names.size() == best.names.size()) &&
                           CountNonEmpty(best.names) * 2 > best.names.size();
      if (!is_data && header_score(row) > header_score(best)) best = std::move(row);
    }
  }
  // A single column has no separator, and is quoted as CSV is.
  if (best.names.size() == 1) best.separator = ',';
  return best;
}

// Uses the first separator that splits `line` into as many cells as there are `columns`.
TableHeader MakeExplicitHeader(std::string_view line, const TableCells& columns) {
  const auto* const matching = std::ranges::find_if(kCellSeparators, [&](char separator) {
    return SplitLine(line, separator).value_or(TableCells()).size() == columns.size();
  });
  return {.separator = matching != kCellSeparators.end() ? *matching : ',',
          .names = columns,
          .known_name_count = columns.size()};
}

class TableReader : public RecordReader {
 public:
  TableReader(TextFile file, TableOptions options)
      : lines_(std::move(file), kMaxDocumentBytes), options_(std::move(options)) {}

  absl::StatusOr<std::optional<Record>> Next(Deadline deadline) override {
    if (header_.known_name_count == 0) RETURN_IF_ERROR(ReadHeader(deadline));
    while (true) {
      ASSIGN_OR_RETURN(const bool has_more, BufferLinesThrough(0, deadline));
      if (!has_more) return std::nullopt;
      const int64_t line = lookahead_.front().number;
      if (lookahead_.front().too_long) {
        DropLines(1);
        return Record::MakeTooLarge(line);
      }
      ASSIGN_OR_RETURN(const Row row, TakeRow(deadline));
      if (!row.rejection.empty()) return Record::MakeRejected(line, row.rejection);
      const TableCells& cells = row.cells;
      if (IsTotalsRow(cells)) {
        ASSIGN_OR_RETURN(const bool is_followed, BufferLinesThrough(0, kNoDeadline));
        if (!is_followed) {
          return Record::MakeRejected(line, "the last row is one of totals: remove it");
        }
      }
      if (CountNonEmpty(cells) > 0) return ToRecord(line, cells);
    }
  }

  const TextFile& file() const override { return lines_.file(); }

 private:
  struct BufferedLine {
    std::string text;
    int64_t number;
    bool too_long;
  };

  struct Row {
    TableCells cells;
    std::string rejection;
  };

  // Reads until lookahead_[index] exists. Returns false if the file ends first, or if the lookahead
  // exceeds kMaxDocumentBytes.
  absl::StatusOr<bool> BufferLinesThrough(size_t index, Deadline deadline) {
    while (lookahead_.size() <= index) {
      if (lookahead_bytes_ > kMaxDocumentBytes) return false;
      ASSIGN_OR_RETURN(const std::optional<Line> line, lines_.Next(deadline));
      if (!line) return false;
      lookahead_.push_back({std::string(line->text), line->number, line->too_long});
      lookahead_bytes_ += sizeof(BufferedLine) + line->text.size();
    }
    return true;
  }

  void DropLines(size_t count) {
    for (; count > 0; --count) {
      lookahead_bytes_ -= sizeof(BufferedLine) + lookahead_.front().text.size();
      lookahead_.pop_front();
    }
  }

  absl::Status ReadHeader(Deadline deadline) {
    RETURN_IF_ERROR(BufferLinesThrough(kMaxHeaderSearchLines - 1, deadline).status());
    if (lookahead_.empty()) return absl::OkStatus();
    if (lookahead_.front().too_long) return file().MakeError(Record::MakeTooLarge(0).rejection);
    std::vector<std::string_view> lines;
    lines.reserve(lookahead_.size());
    for (const BufferedLine& line : lookahead_) lines.emplace_back(line.text);
    header_ = options_.columns.empty() ? FindHeader(lines, options_)
                                       : MakeExplicitHeader(lines.front(), options_.columns);
    if (std::ranges::count(lines.front(), '\0') > 1) {
      return file().MakeError("is binary, not a table");
    }
    if (header_.known_name_count == 0) return MakeNoHeaderError();
    if (header_.names.size() > kMaxColumns) {
      return file().MakeError(absl::StrCat("has more than ", kMaxColumns, " columns"));
    }
    std::set<std::string_view> seen;
    for (const std::string& name : header_.names) {
      if (!name.empty() && !seen.insert(name).second) {
        return file().MakeError(absl::StrCat("two columns are named \"", name, "\": rename one"));
      }
    }
    DropLines(header_.line_count);
    return absl::OkStatus();
  }

  absl::Status MakeNoHeaderError() const {
    return absl::NotFoundError(absl::StrCat(
        file().name(), ": no header names any of: ", absl::StrJoin(options_.known_names, ", "),
        ". Found: \"", std::string(TruncateUtf8(absl::StrJoin(header_.names, "\", \""), 200)),
        "\". Choose columns with --map FIELD=COLUMN, or name them with --columns A,B"));
  }

  // Whether the first `line_count` lines, which parse as the one row `cells`, look like several
  // rows between two stray quotes.
  bool SpansOtherRows(const TableCells& cells, size_t line_count) const {
    const char separator = header_.separator;
    // A writer that escapes quotes by doubling also meant the enclosing quotes.
    const auto contains_row_break = [&](const std::string& cell) {
      return absl::StrContains(cell, '\n') && !absl::StrContains(cell, '"') &&
             CountCellSeparators(cell, separator) > 0;
    };
    if (line_count == 1 || std::ranges::none_of(cells, contains_row_break)) return false;
    // A writer that quotes correctly also writes every column.
    if (cells.size() != header_.names.size()) return true;
    const size_t expected = cells.size() - 1;
    if (expected == 0 || CountCellSeparators(lookahead_.front().text, separator) < expected) {
      return false;
    }

    // Text has commas and few tabs, so with commas an outer column must look alike in each row too.
    const bool use_first = !absl::StrContains(cells.front(), '\n');
    const CellShape shape = ClassifyCell(use_first ? cells.front() : cells.back());
    size_t row_count = 0;
    for (size_t i = 0; i < line_count; ++i) {
      const std::string& line = lookahead_[i].text;
      if (i > 0 && (line.starts_with('\t') || CountCellSeparators(line, separator) != expected)) {
        continue;
      }
      const std::string outer =
          use_first ? line.substr(0, line.find(separator)) : line.substr(line.rfind(separator) + 1);
      if (separator == '\t' || ClassifyCell(outer) == shape) ++row_count;
    }
    return 3 * row_count > 2 * line_count;
  }

  // A rejected row consumes only its first line, so that the following lines are read as rows.
  absl::StatusOr<Row> TakeRow(Deadline deadline) {
    RowParser parser(header_.separator, options_.quoting == TableQuoting::kNone
                                            ? ParserQuoting::kNone
                                            : ParserQuoting::kStrict);
    for (size_t line_count = 1; parser.FeedLine(lookahead_[line_count - 1].text); ++line_count) {
      if (parser.complete()) {
        Row row{.cells = parser.TakeCells()};
        if (options_.quoting == TableQuoting::kAuto && SpansOtherRows(row.cells, line_count)) {
          row.rejection = absl::StrCat(
              "a quote opens a cell that ends on line ", lookahead_[line_count - 1].number,
              ", but those lines look like rows: give --quoting none if quotes are text, or "
              "--quoting rfc4180 if that is one cell");
        }
        DropLines(row.rejection.empty() ? line_count : 1);
        return row;
      }
      ASSIGN_OR_RETURN(const bool has_more, BufferLinesThrough(line_count, deadline));
      if (!has_more || lookahead_[line_count].too_long) break;
      // LineReader skips blank lines, but they separate the paragraphs of a cell.
      if (lookahead_[line_count].number > lookahead_[line_count - 1].number + 1) parser.Feed("\n");
    }
    std::optional<TableCells> cells = SplitLine(lookahead_.front().text, header_.separator);
    DropLines(1);
    if (cells) return Row{.cells = *std::move(cells)};
    return Row{.rejection =
                   "a quoted cell is not closed, or text follows its closing quote: "
                   "double each quote inside a cell"};
  }

  Record ToRecord(int64_t line, const TableCells& cells) const {
    const TableCells& names = header_.names;
    const size_t common_size = std::min(cells.size(), names.size());
    // Editors trim separators from the end of a line, but a lone cell is a note or a broken row.
    if (CountNonEmpty(std::span(cells).subspan(common_size)) > 0 ||
        (common_size == 1 && names.size() > 1)) {
      return Record::MakeRejected(
          line, absl::StrCat("the header has ", names.size(), " cells and this row ", cells.size(),
                             ": quote any cell that holds a separator or a line break"));
    }
    JsonObject object;
    for (size_t i = 0; i < common_size; ++i) {
      if (names[i].empty() && cells[i].empty()) continue;
      object.Add(names[i].empty() ? absl::StrCat("column", i + 1) : names[i],
                 ToJsonString(cells[i]));
    }
    return {.line = line, .json = object.ToJson()};
  }

  LineReader lines_;
  const TableOptions options_;
  TableHeader header_;
  std::deque<BufferedLine> lookahead_;
  size_t lookahead_bytes_ = 0;
};

}  // namespace

bool HasTableHeader(std::string_view start, const TableOptions& options) {
  std::vector<std::string_view> lines;
  for (const absl::string_view line :
       absl::StrSplit(absl::string_view(start.data(), start.size()), absl::ByAnyChar("\r\n"),
                      absl::SkipWhitespace())) {
    lines.emplace_back(line.data(), line.size());
  }
  return FindHeader(lines, options).known_name_count > 0;
}

std::unique_ptr<RecordReader> ReadTable(TextFile file, TableOptions options) {
  return std::make_unique<TableReader>(std::move(file), std::move(options));
}

}  // namespace fieldstone::indexer
