#include "tools/relevance/judgments.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include <charconv>
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/base/status_macros.h"
#include "indexer/formats/request_files.h"
#include "indexer/formats/text_rows.h"

namespace fieldstone::relevance {
namespace {

using JudgmentCells = std::vector<std::string>;

bool IsColumnSeparator(char byte) { return byte == ' ' || absl::ascii_iscntrl(byte); }

// Splits at tabs alone where possible, so that a document id may contain spaces.
JudgmentCells SplitJudgmentLine(std::string_view line) {
  if (const std::optional<JsonObject> object = indexer::ParseJsonLine(line)) {
    return {indexer::FindFirstText(*object, {"query-id", "query_id", "qid"}).value_or(""),
            indexer::FindFirstText(*object, {"corpus-id", "doc_id", "docid"}).value_or(""),
            indexer::FindFirstText(*object, {"score", "relevance", "grade"}).value_or("")};
  }
  JudgmentCells cells = indexer::SplitAtTabs(line);
  std::erase(cells, "");
  JudgmentCells words =
      absl::StrSplit(std::string(line), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (cells.size() < 3) return words;
  if (indexer::IsColumnNamed(cells[0], {"queryid"})) return cells;
  // TREC's lines may mix tabs and spaces.
  const bool is_trec =
      cells.size() == 3 && words.size() == 4 && (words[1] == "0" || words[1] == "Q0");
  return is_trec || std::ranges::any_of(cells[0], IsColumnSeparator) ? words : cells;
}

// Data frames write 1 as "1.0".
std::optional<int> ParseGrade(const std::string& text) {
  double grade = 0;
  if (!absl::SimpleAtod(text, &grade) || grade != std::trunc(grade) ||
      std::abs(grade) > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  return static_cast<int>(grade);
}

absl::Status CheckHeader(const JudgmentCells& names) {
  const auto is_grade_column = [](const std::string& name) {
    return indexer::IsColumnNamed(name, {"score", "relevance", "rel", "grade", "label"});
  };
  if (is_grade_column(names.back()) || std::ranges::none_of(names, is_grade_column)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "the grade must be the last column, and the document the one before it");
}

// The indexes of the query, the document and the grade, if `line` is a header of tab-separated
// columns that names them.
std::optional<std::array<size_t, 3>> FindJudgmentColumns(std::string_view line) {
  const JudgmentCells names = indexer::SplitAtTabs(line);
  const auto query = indexer::FindColumn(names, {"queryid", "qid", "topicid", "topic"});
  const auto document =
      indexer::FindColumn(names, {"corpusid", "docid", "documentid", "docno", "productid"});
  const auto grade = indexer::FindColumn(names, {"relevance", "rel", "grade", "label", "score"});
  if (!query || !document || !grade) return std::nullopt;
  return std::array{*query, *document, *grade};
}

JudgmentCells SelectCells(std::string_view line, const std::array<size_t, 3>& indexes) {
  const JudgmentCells cells = indexer::SplitAtTabs(line);
  JudgmentCells selected;
  for (const size_t index : indexes) selected.push_back(index < cells.size() ? cells[index] : "");
  return selected;
}

absl::Status AddJudgment(const JudgmentCells& cells, Qrels& qrels) {
  const std::string& document = cells[cells.size() - 2];
  const std::optional<int> grade = ParseGrade(cells.back());
  if (!grade) {
    return absl::InvalidArgumentError(
        absl::StrCat("the grade '", cells.back(), "' is not a whole number"));
  }
  const int previous = qrels[cells[0]].try_emplace(document, *grade).first->second;
  if (previous == *grade) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the document '", document, "' has the grade ",
                                                 previous, " for query ", cells[0],
                                                 " already: keep one of the two"));
}

}  // namespace

std::string EncodeTrecId(std::string_view id) {
  std::string escaped;
  for (const char byte : id) {
    if (IsColumnSeparator(byte)) {
      absl::StrAppendFormat(&escaped, "%%%02X", byte);
    } else {
      escaped += byte;
    }
  }
  return escaped;
}

std::string DecodeTrecId(std::string_view id) {
  std::string decoded;
  for (size_t i = 0; i < id.size(); ++i) {
    unsigned char byte = 0;
    const std::string_view escape = id.substr(i, 3);
    std::from_chars(escape.data() + 1, escape.data() + escape.size(), byte, 16);
    const bool escaped =
        escape.size() == 3 && EncodeTrecId(std::string(1, static_cast<char>(byte))) == escape;
    decoded += escaped ? static_cast<char>(byte) : id[i];
    if (escaped) i += 2;
  }
  return decoded;
}

int GetGrade(const Grades& grades, std::string_view id) {
  auto found = grades.find(id);
  if (found == grades.end() && std::ranges::any_of(id, IsColumnSeparator)) {
    found = grades.find(EncodeTrecId(id));
  }
  return found == grades.end() ? 0 : found->second;
}

void ApplyIdenticalIds(IdenticalIds policy, QrelsFormat format, JudgedQuery& query) {
  const bool is_coincidence =
      GetGrade(query.grades, query.id) > 0 ||
      (format == QrelsFormat::kTrec && std::ranges::all_of(query.id, absl::ascii_isdigit));
  query.drops_identical_id =
      policy == IdenticalIds::kAuto ? !is_coincidence : policy == IdenticalIds::kDrop;
}

absl::StatusOr<Qrels> ReadQrels(const std::string& path, QrelsFormat* format) {
  Qrels qrels;
  size_t column_count = 0;
  std::optional<std::array<size_t, 3>> named_columns;
  RETURN_IF_ERROR(indexer::ForEachLine(path, [&](std::string_view line) {
    if (qrels.empty() && !named_columns) {
      named_columns = FindJudgmentColumns(line);
      if (named_columns) return absl::OkStatus();
    }
    const JudgmentCells cells =
        named_columns ? SelectCells(line, *named_columns) : SplitJudgmentLine(line);
    if (cells.size() < 3 || cells.size() > 4 || std::ranges::count(cells, "") > 0) {
      return absl::InvalidArgumentError(
          "the line is not a judgment: write `query 0 document grade`, or "
          "`query<TAB>document<TAB>grade`");
    }
    if (qrels.empty() && !ParseGrade(cells.back()) &&
        indexer::IsColumnNamed(cells[0], {"id", "qid", "query", "queryid", "topic"})) {
      return CheckHeader(cells);
    }
    // Otherwise a TREC line that has lost its grade would pass for one of BEIR's.
    if (column_count != 0 && cells.size() != column_count) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the line has ", cells.size(), " columns, and those before it ", column_count));
    }
    column_count = cells.size();
    return AddJudgment(cells, qrels);
  }));
  if (qrels.empty()) return absl::InvalidArgumentError(path + ": holds no judgments");
  if (format != nullptr) *format = column_count == 3 ? QrelsFormat::kBeir : QrelsFormat::kTrec;
  return qrels;
}

absl::StatusOr<JudgedQueries> ReadJudgedQueries(const std::string& queries_path,
                                                const std::string& qrels_path) {
  ASSIGN_OR_RETURN(const std::vector<indexer::NamedQuery> queries,
                   indexer::ReadQueries(queries_path));
  if (queries.empty()) return absl::InvalidArgumentError(queries_path + ": holds no queries");
  JudgedQueries judged;
  ASSIGN_OR_RETURN(Qrels qrels, ReadQrels(qrels_path, &judged.format));

  std::map<std::string_view, std::string_view> texts;
  for (const auto& [id, text] : queries) {
    if (absl::StripAsciiWhitespace(text).empty()) continue;
    const auto [previous, is_new] = texts.emplace(id, text);
    if (previous->second != text) {
      return absl::InvalidArgumentError(
          absl::StrCat(queries_path, ": two different queries have the id ", id));
    }
    if (!is_new) continue;
    if (auto judgments = qrels.extract(id)) {
      judged.queries.push_back({.id = id, .text = text, .grades = std::move(judgments.mapped())});
    } else {
      ++judged.unjudged_count;
    }
  }
  judged.missing_text_count = qrels.size();
  if (!judged.queries.empty()) return judged;
  return absl::InvalidArgumentError(absl::StrCat(
      "no query is judged: ", queries_path, " has query ids such as '", queries.front().id,
      "', and ", qrels_path, " such as '", qrels.begin()->first, "'"));
}

absl::StatusOr<JudgedQueries> ReadKnownItems(const std::string& path) {
  std::vector<JudgedQuery> queries;
  std::map<std::string, size_t> query_indexes;
  bool is_query_last = false;
  RETURN_IF_ERROR(indexer::ForEachLine(path, [&](std::string_view line) {
    JudgmentCells cells = indexer::SplitAtTabs(line);
    while (cells.size() > 2 && cells.back().empty()) cells.pop_back();
    if (cells.size() != 2 || cells[0].empty() || cells[1].empty()) {
      return absl::InvalidArgumentError("write a query, a tab and the id of its document");
    }
    if (queries.empty()) {
      const auto query =
          indexer::FindColumn(cells, {"query", "querytext", "question", "search", "text"});
      if (query && indexer::FindColumn(cells, {"corpusid", "doc", "docid", "docno", "document",
                                               "documentid", "expected", "expectedid", "id", "page",
                                               "path", "target", "targetid", "url"})) {
        is_query_last = query == 1U;
        return absl::OkStatus();
      }
    }
    if (is_query_last) std::swap(cells[0], cells[1]);
    const auto [entry, is_new] = query_indexes.emplace(cells[0], queries.size());
    if (is_new) queries.push_back({.id = absl::StrCat(queries.size() + 1), .text = cells[0]});
    queries[entry->second].grades[cells[1]] = 1;
    return absl::OkStatus();
  }));
  if (queries.empty()) return absl::InvalidArgumentError(path + ": holds no queries");
  return JudgedQueries{.queries = std::move(queries)};
}

}  // namespace fieldstone::relevance
