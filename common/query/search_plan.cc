#include "common/query/search_plan.h"

#include <algorithm>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/query/aggregations.h"
#include "common/query/query_compiler.h"
#include "common/query/query_parser.h"
#include "common/query/search_options.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone {
namespace {

constexpr int kDefaultPageSize = 10;

// Finding a token's spelling candidates takes a pass over the vocabulary.
constexpr size_t kMaxSpellcheckTokens = 32;

// `tokens` may be null.
absl::Status ParseRequest(const v1::SearchRequest& request, const Schema& schema, QueryTree& tree,
                          std::vector<SourceToken>* tokens) {
  QueryParser parser(schema, tree);
  RETURN_IF_ERROR(parser.ParseText(request.query(),
                                   request.plain() ? QuerySyntax::kPlain : QuerySyntax::kOperators,
                                   request.prefix(), tokens));
  size_t byte_count = request.query().size();
  for (const v1::Clause& clause : request.clauses()) {
    byte_count += clause.text().size() + 1;
    if (byte_count > kMaxQueryBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("the query and its clauses come to more than ", kMaxQueryBytes, " bytes"));
    }
    RETURN_IF_ERROR(parser.ParseClause(clause));
  }
  return absl::OkStatus();
}

bool NeedsSearchOptions(const v1::SearchRequest& request) {
  return request.has_filter() || request.has_boost() || !request.sort().empty() ||
         RequestsAggregations(request) || request.minimum_match() > 0 ||
         request.match_all_if_empty() || request.suggest() || request.paginate() ||
         !request.page_token().empty();
}

void AddSpellcheckTokens(std::span<const SourceToken> tokens, const QueryCompiler& compiler,
                         shard::v1::SearchOptions& options) {
  for (const SourceToken& token : tokens.first(std::min(tokens.size(), kMaxSpellcheckTokens))) {
    shard::v1::SpellcheckToken& proto = *options.add_spellcheck_tokens();
    proto.set_term(compiler.FindTermOfNode(token.node));
    proto.set_word(token.word);
    proto.set_begin(token.begin);
    proto.set_end(token.end);
  }
}

}  // namespace

absl::StatusOr<Profile> SearchSettings::FindProfile(const std::string& name) const {
  if (const auto saved = saved_profiles.find(name); saved != saved_profiles.end())
    return saved->second;
  absl::StatusOr<Profile> built_in = Profile::GetBuiltIn(name, schema);
  if (built_in.ok()) return built_in;
  std::string message(built_in.status().message());
  for (const auto& saved : saved_profiles) absl::StrAppend(&message, ", ", saved.first);
  return absl::NotFoundError(message);
}

absl::StatusOr<Profile> ResolveProfile(const v1::SearchRequest& request,
                                       const SearchSettings& settings) {
  Profile profile = settings.profile;
  if (request.has_profile()) {
    ASSIGN_OR_RETURN(profile, Profile::FromProto(request.profile(), settings.schema));
  } else if (!request.profile_name().empty()) {
    ASSIGN_OR_RETURN(profile, settings.FindProfile(request.profile_name()));
  }
  if (!request.scorer().empty()) {
    ASSIGN_OR_RETURN(profile.scorer, ParseScorer(request.scorer()));
  }
  if (request.has_overrides()) return profile.WithOverrides(request.overrides(), settings.schema);
  return profile;
}

absl::Status PlanSearch(const v1::SearchRequest& request, const SearchSettings& settings,
                        SearchPlan& plan, double now, Deadline deadline) {
  if (request.page_size() < 0 || request.page_size() > kMaxHits) {
    return absl::InvalidArgumentError(
        absl::StrCat("page_size is ", request.page_size(), ": ask for 1 to ", kMaxHits, " hits"));
  }
  plan.k = request.page_size() == 0 ? kDefaultPageSize : request.page_size();
  ASSIGN_OR_RETURN(plan.profile, ResolveProfile(request, settings));
  if (request.minimum_match() < 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "minimum_match is negative: got ", request.minimum_match(), ", expected at least 0"));
  }
  QueryTree tree;
  std::vector<SourceToken> tokens;
  RETURN_IF_ERROR(
      ParseRequest(request, settings.schema, tree, request.suggest() ? &tokens : nullptr));
  QueryCompiler compiler(tree, settings.schema,
                         {.synonyms = settings.synonyms.empty() ? nullptr : &settings.synonyms,
                          .require_all_words = request.all_words(),
                          .list_optional_clauses = request.minimum_match() > 0},
                         plan.query);
  RETURN_IF_ERROR(compiler.Compile());
  if (!NeedsSearchOptions(request)) return absl::OkStatus();

  plan.options = std::make_shared<shard::v1::SearchOptions>();
  shard::v1::SearchOptions& options = *plan.options;
  options.set_match_all(request.match_all_if_empty() && plan.query.scored.empty());
  options.set_minimum_match(
      std::min<size_t>(request.minimum_match(), plan.query.optional_clauses.size()));
  AddSpellcheckTokens(tokens, compiler, options);
  options.set_report_visible_terms(request.has_filter() && !tokens.empty());
  return ResolveSearchOptions(request, settings.schema, now, deadline, options);
}

}  // namespace fieldstone
