#include "indexer/formats/request_files.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "common/schema/document.h"
#include "indexer/formats/text_rows.h"

namespace fieldstone::indexer {
namespace {

// The indexes of the two columns of a query file that are read.
struct QueryColumns {
  size_t id = 0;
  size_t text = 1;
};

// Returns nullopt unless `line` is a header.
std::optional<QueryColumns> ParseQueryHeader(std::string_view line) {
  const std::vector<std::string> names = SplitAtTabs(line);
  const auto id = FindColumn(names, {"queryid", "qid", "topicid", "id"});
  const auto text = FindColumn(names, {"query", "querytext", "text", "question"});
  if (id && text) return QueryColumns{.id = *id, .text = *text};
  if (id == 0U && names.size() > 1) return QueryColumns();
  return std::nullopt;
}

absl::StatusOr<NamedQuery> ParseQuery(std::string_view line, QueryColumns columns) {
  if (const std::optional<JsonObject> object = ParseJsonLine(line)) {
    const auto id = FindFirstText(*object, {"_id", "id", "qid", "query_id"});
    const auto text = FindFirstText(*object, {"text", "query"});
    if (id && text) return NamedQuery{.id = *id, .text = *text};
    return absl::InvalidArgumentError(R"(a query in JSON needs the keys "_id" and "text")");
  }
  std::vector<std::string> cells = SplitAtTabs(line);
  if (cells.size() < 2) {
    return absl::InvalidArgumentError(
        line.starts_with('{') ? "the line is not one whole JSON object"
                              : "the line has no tab: write an id, a tab and the query");
  }
  if (const size_t last = std::max(columns.id, columns.text); last >= cells.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the line has ", cells.size(), " columns, expected at least ", last + 1));
  }
  return NamedQuery{.id = std::move(cells[columns.id]), .text = std::move(cells[columns.text])};
}

}  // namespace

absl::StatusOr<std::vector<NamedQuery>> ReadQueries(const std::string& path) {
  std::vector<NamedQuery> queries;
  std::optional<QueryColumns> header;
  RETURN_IF_ERROR(ForEachLine(path, [&](std::string_view line) -> absl::Status {
    if (queries.empty() && !header) {
      header = ParseQueryHeader(line);
      if (header) return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(NamedQuery query, ParseQuery(line, header.value_or(QueryColumns())));
    if (query.id.empty() || query.id.find_first_of(" \t\r\n") != std::string::npos) {
      return absl::InvalidArgumentError("the query's id, before its text, must be one word");
    }
    queries.push_back(std::move(query));
    return absl::OkStatus();
  }));
  return queries;
}

absl::StatusOr<std::vector<std::string>> ReadIds(const std::string& path) {
  std::vector<std::string> ids;
  RETURN_IF_ERROR(
      ForEachLine(path, [&](std::string_view id) { return ValidateId(ids.emplace_back(id)); }));
  return ids;
}

absl::StatusOr<v1::Profile> ReadProfile(const std::string& path) {
  std::string json;
  RETURN_IF_ERROR(ForEachLine(path, [&](std::string_view line) {
    json.append(line).push_back('\n');
    return json.size() <= kMaxRowBytes
               ? absl::OkStatus()
               : absl::InvalidArgumentError("too large for a profile: the limit is 1 MiB");
  }));
  v1::Profile profile;
  if (const auto status = google::protobuf::util::JsonStringToMessage(json, &profile);
      !status.ok()) {
    const std::string cause(status.message());
    return absl::InvalidArgumentError(absl::StrCat(
        path, ": is not a profile: ", TrimWhitespace(cause.substr(0, cause.find('\n'))),
        "; give a JSON object with any of scorer, k1, b, titleBonus, "
        R"(exactTitleFirst, classicScale and "fields": {"title": {"weight": 5}})"));
  }
  return profile;
}

}  // namespace fieldstone::indexer
