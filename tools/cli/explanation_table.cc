#include "tools/cli/explanation_table.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/cli/output.h"

namespace fieldstone::cli {
namespace {

using Row = std::vector<std::string>;

// Uses scientific notation if `value` is too small to show in `decimals` digits, or is very large.
std::string FormatDecimal(double value, int decimals) {
  const bool fits = value == 0 || (value >= std::pow(10, -decimals) && value < 1e9);
  return fits ? absl::StrFormat("%.*f", decimals, value) : absl::StrFormat("%.1e", value);
}

Row MakeRow(const v1::TermExplanation& term) {
  constexpr size_t kMaxCharacters = 32;
  return {absl::StrCat(term.field(), term.field().empty() ? "" : ":",
                       ToPrintable(term.term(), kMaxCharacters)),
          FormatCount(term.df()),
          FormatDecimal(term.idf(), 3),
          "",
          "",
          "",
          "",
          "",
          FormatDecimal(term.weighted_tf(), 2),
          FormatDecimal(term.saturation(), 3),
          FormatDecimal(term.contribution(), 4)};
}

Row MakeRow(const v1::FieldExplanation& field) {
  return {"  " + field.field(),
          "",
          "",
          FormatCount(field.tf()),
          FormatCount(field.length()),
          FormatDecimal(field.average_length(), 1),
          absl::StrCat(field.weight()),
          FormatDecimal(field.norm(), 2),
          FormatDecimal(field.weighted_tf(), 2)};
}

}  // namespace

std::string FormatProfileSummary(const v1::Profile& profile) {
  std::string text = absl::StrCat(profile.scorer(), ", k1 ", profile.k1(), ", b ", profile.b());
  std::vector<std::pair<std::string, v1::FieldProfile>> fields;
  for (const auto& [name, field] : profile.fields()) fields.emplace_back(name, field);
  std::ranges::sort(
      fields, {}, [](const auto& field) { return std::pair(-field.second.weight(), field.first); });
  // Omit the parameters that the scorer ignores.
  if (profile.scorer() == "bm25") fields.clear();
  const bool b_by_field = profile.scorer() != "bm25f-simple";
  for (const auto& [name, field] : fields) {
    absl::StrAppend(&text, ", ", name, " ", field.weight());
    if (b_by_field && field.b() != profile.b()) absl::StrAppend(&text, " (b ", field.b(), ")");
  }
  if (profile.title_bonus() > 0) absl::StrAppend(&text, ", title bonus ", profile.title_bonus());
  if (profile.exact_title_first()) text += ", exact title first";
  if (profile.classic_scale()) text += ", classic scale";
  return text;
}

void PrintExplanation(const v1::Explanation& explanation) {
  std::vector<Row> rows = {
      {"TERM", "DF", "IDF", "TF", "LENGTH", "AVERAGE", "W", "B", "W*TF/B", "SATURATION", "SCORE"}};
  for (const v1::TermExplanation& term : explanation.terms()) {
    rows.push_back(MakeRow(term));
    for (const v1::FieldExplanation& field : term.fields()) {
      if (field.tf() > 0) rows.push_back(MakeRow(field));
    }
  }
  const auto add_amount = [&rows](const char* name, double amount) {
    Row& row = rows.emplace_back(rows.front().size());
    row.front() = name;
    row.back() = FormatDecimal(amount, 4);
  };
  if (explanation.title_bonus() > 0) add_amount("title bonus", explanation.title_bonus());
  if (explanation.boost() > 0) add_amount("boost", explanation.boost());
  add_amount("total", explanation.score());
  PrintTable("lrrrrrrrrrr", std::move(rows));
  if (explanation.exact_title()) PrintLine("Its title is the query, which puts it first.");
}

}  // namespace fieldstone::cli
