// Parses any bytes as a query and as a filter, and checks the invariants that evaluation relies on.

#include <algorithm>
#include <set>

#include "common/base/limits.h"
#include "common/query/plan_codec.h"
#include "common/shard_api/catalog.h"
#include "common/text/word.h"
#include "fieldstone/v1/search.pb.h"
#include "google/protobuf/util/json_util.h"
#include "tests/common/query/parse_query.h"
#include "tests/fuzz/fuzz_target.h"

namespace fieldstone::fuzz {
namespace {

void Check(const CompiledQuery& query, const Schema& schema) {
  const auto is_term = [&](int term) { return term >= 0 && term < std::ssize(query.terms); };
  const auto is_field = [&](int field) {
    return field >= kAnyField && field < schema.field_count();
  };
  Require(query.terms.size() <= kMaxQueryTerms && query.scored.size() <= kMaxQueryTerms);
  Require(std::set(query.terms.begin(), query.terms.end()).size() == query.terms.size());
  for (const std::string& term : query.terms)
    Require(!term.empty() && (term.size() <= kMaxWordBytes || !query.unions.empty()));

  std::set<int> scored;
  for (const auto& [term, field] : query.scored) {
    Require(is_term(term) && is_field(field));
    scored.insert(term);
  }
  const auto is_scored = [&](int term) { return scored.contains(term); };
  for (const auto& [terms, field] : query.required) {
    Require(!terms.empty() && std::ranges::all_of(terms, is_scored) && is_field(field));
  }
  for (const auto& [terms, field] : query.excluded) {
    Require(!terms.empty() && std::ranges::all_of(terms, is_term) && is_field(field));
  }
  const PerTerm<int>& title = query.title_terms;
  Require(std::ranges::all_of(title, is_scored));
  Require(std::set(title.begin(), title.end()).size() == title.size());
  Require(std::ranges::all_of(query.exact_title, is_term));
}

SearchSettings MakeSearchSettings() {
  v1::Collection collection;
  Require(
      google::protobuf::util::JsonStringToMessage(
          R"({"schema": {"attributes": [{"name": "k", "type": 1}, {"name": "n", "type": 2}, {"name": "t", "type": 4}]},
                  "synonyms": {"groups": [{"words": ["stone", "rock"]}, {"words": ["the", "wall"]}]}})",
          &collection)
          .ok());
  return *ParseSearchSettings(collection);
}

// A valid plan must round-trip through its encoding unchanged.
void CheckPlanRoundTrip(const v1::SearchRequest& request) {
  static const SearchSettings kSettings = MakeSearchSettings();
  SearchPlan plan;
  if (const absl::Status status = PlanSearch(request, kSettings, plan); !status.ok()) {
    return Require(absl::IsInvalidArgument(status));
  }
  Check(plan.query, kSettings.schema);
  std::string sent;
  std::string reencoded;
  SearchPlan received;
  EncodePlan(plan, sent);
  Require(DecodePlan(sent, kSettings.schema, received).ok());
  EncodePlan(received, reencoded);
  Require(sent == reencoded);
}

}  // namespace

std::vector<std::string> MakeSeeds() {
  std::string longest;
  for (size_t i = 0; i < kMaxQueryTerms; ++i) longest += std::to_string(i % 40) + " ";
  return {"",
          "the stone walls",
          R"(+dry -"wet stone" title:wall BODY:"of the" -summary:x)",
          "\"unclosed +- :: title: “curly quotes”",
          "石垣 の 東京都 café o'clock \xff\xc3",
          R"(n >= 1e3 AND (k IN (a, "b c") OR NOT t < 2024-05-31T10:00Z) and k exists)",
          longest};
}

void Run(std::string_view input) {
  static const Schema kSchema = Schema::Standard();
  for (const QuerySyntax syntax : {QuerySyntax::kOperators, QuerySyntax::kPlain}) {
    CompiledQuery query;
    const absl::Status status = ParseQuery(input, syntax, kSchema, query);
    if (!status.ok()) {
      Require(absl::IsInvalidArgument(status));
      continue;
    }
    Check(query, kSchema);
    Require(syntax != QuerySyntax::kPlain || (query.required.empty() && query.excluded.empty()));
  }
  v1::SearchRequest typed;
  typed.set_query(std::string(input));
  typed.set_prefix(true);
  typed.set_suggest(true);
  typed.set_all_words(input.size() % 2 == 0);
  typed.set_minimum_match(2);
  CheckPlanRoundTrip(typed);
  v1::SearchRequest filtered;
  filtered.mutable_filter()->set_text(std::string(input));
  CheckPlanRoundTrip(filtered);
  SearchPlan decoded;
  if (DecodePlan(input, kSchema, decoded).ok()) Require(decoded.k > 0);
}

}  // namespace fieldstone::fuzz
