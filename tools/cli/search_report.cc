#include "tools/cli/search_report.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/text/code_points.h"
#include "tools/cli/explanation_table.h"
#include "tools/cli/output.h"

namespace fieldstone::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string CollapseWhitespace(std::string text) {
  absl::RemoveExtraAsciiWhitespace(&text);
  std::ranges::replace_if(text, absl::ascii_isspace, ' ');
  return text;
}

std::string BracketHighlights(const v1::Snippet& snippet) {
  std::string_view rest = snippet.text();
  std::string text;
  int offset = snippet.range().begin();
  const auto copy_to = [&](int end, char mark) {
    const size_t bytes = StepForward(rest, 0, end - std::exchange(offset, end));
    text.append(rest.substr(0, bytes)) += mark;
    rest.remove_prefix(bytes);
  };
  for (const v1::TextRange& highlight : snippet.highlights()) {
    copy_to(highlight.begin(), '[');
    copy_to(highlight.end(), ']');
  }
  return CollapseWhitespace(text.append(rest));
}

void PrintFacet(const v1::Facet& facet) {
  const bool ranges = !facet.buckets().empty() && !facet.buckets(0).end().empty();
  Rows rows = {{facet.attribute(), "MATCHES"}};
  for (const v1::FacetBucket& bucket : facet.buckets()) {
    std::string name = bucket.value();
    if (ranges && !name.empty()) name.insert(0, "from ");
    if (!bucket.end().empty())
      absl::StrAppend(&name, name.empty() ? "below " : ", below ", bucket.end());
    rows.push_back({name, FormatCount(bucket.count())});
  }
  PrintLine("");
  PrintTable("lr", std::move(rows));
}

}  // namespace

void ShardWarnings::WarnOnce(const std::string& message) {
  if (printed_messages_.insert(message).second) PrintWarning(message);
}

void SearchResultPrinter::Print(const v1::SearchResponse& response) {
  Rows rows;
  int rank = 0;
  for (const v1::Hit& hit : response.hits()) {
    rows.push_back({absl::StrCat(++rank), absl::StrFormat("%.4f", hit.score()), hit.id(),
                    MakeCaption(hit.document().json())});
    for (const v1::Snippet& snippet : hit.snippets())
      rows.push_back({"", "", "", BracketHighlights(snippet)});
    if (!hit.has_explanation()) continue;
    if (rank > 1) PrintLine("");
    PrintTable("rrll", std::exchange(rows, {}));
    PrintExplanation(hit.explanation());
  }
  PrintTable("rrll", std::move(rows));
  if (response.has_total_hits())
    PrintLine(absl::StrCat("\n", FormatCount(response.total_hits(), "document"), " matched."));
  for (const v1::Facet& facet : response.facets()) PrintFacet(facet);
  if (!response.did_you_mean().empty())
    PrintLine("Did you mean: " + ToPrintable(response.did_you_mean()));
  if (!response.next_page_token().empty())
    PrintLine("\nNext page: --page-token " + ToPrintable(response.next_page_token()));
}

std::string SearchResultPrinter::MakeCaption(const std::string& json) {
  constexpr size_t kMaxCharacters = 72;
  if (selected_keys_) return CollapseWhitespace(json);
  const absl::StatusOr<const ParsedDocument*> document = parser_.Parse(json);
  if (!document.ok()) return "";
  const auto text_of = [&](size_t field) {
    return CollapseWhitespace(fmt::to_string(fmt::join((*document)->fields[field], " ")));
  };
  std::string text = title_field_ ? text_of(*title_field_) : "";
  for (size_t field = 0; text.empty() && field < kMaxTextFields; ++field) text = text_of(field);
  return ToPrintable(text, kMaxCharacters);
}

}  // namespace fieldstone::cli
