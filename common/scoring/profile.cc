#include "common/scoring/profile.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "fieldstone/v1/profile.pb.h"

namespace fieldstone {
namespace {

// Far outside any useful setting, and far enough inside the range of a double that no score
// overflows or underflows.
constexpr double kMaxParameter = 1e30;
constexpr double kMinParameter = 1e-30;

// In the order of Scorer.
constexpr std::string_view kScorerNames[] = {"bm25f", "bm25f-simple", "field-sum", "bm25"};

struct BuiltInField {
  std::string_view name;
  double weight;
  double b;
};

struct BuiltInProfile {
  std::string_view name;
  double k1;
  double b;
  double title_bonus;
  bool exact_title_first;
  std::span<const BuiltInField> fields;
};

constexpr BuiltInField kDefaultFields[] = {{"title", 5, 0.75}, {"headings", 2, 0.75}};
constexpr BuiltInField kSiteFields[] = {{"title", 12, 0.5}, {"headings", 4, 0.5}};
// Zaragoza et al., "Microsoft Cambridge at TREC-13". Named-page finding takes the b values of
// topic distillation.
constexpr BuiltInField kTopicFields[] = {
    {"title", 38.4, 0.95}, {"anchor", 35, 0.6}, {"body", 1, 0.7}};
constexpr BuiltInField kNamedPageFields[] = {
    {"title", 13.5, 0.95}, {"anchor", 11.5, 0.6}, {"body", 1, 0.7}};

constexpr BuiltInProfile kBuiltIns[] = {
    {"default", 2.0, 0.75, 2, false, kDefaultFields},
    {"site", 1.2, 0.5, 2, true, kSiteFields},
    {"trec-topic-distillation", 27.5, 0.75, 0, false, kTopicFields},
    {"trec-named-page", 4.9, 0.75, 0, false, kNamedPageFields},
};

void SetUniformFieldWeights(const Schema& schema, Profile& profile) {
  profile.field_count = schema.field_count();
  std::fill_n(profile.field_weight.begin(), profile.field_count, 1.0);
  std::fill_n(profile.field_b.begin(), profile.field_count, profile.b);
}

Profile ResolveBuiltInProfile(const BuiltInProfile& built_in, const Schema& schema) {
  Profile profile{.k1 = built_in.k1,
                  .b = built_in.b,
                  .title_bonus = built_in.title_bonus,
                  .exact_title_first = built_in.exact_title_first};
  SetUniformFieldWeights(schema, profile);
  for (const BuiltInField& field : built_in.fields) {
    if (const std::optional<int> number = schema.FindField(field.name)) {
      profile.field_weight[*number] = field.weight;
      profile.field_b[*number] = field.b;
    }
  }
  return profile;
}

absl::Status CheckRange(const std::string& name, double value, double low, double high) {
  if (value >= low && value <= high) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the profile's ", name, " is ", value,
                                                 ": give a number from ", low, " to ", high));
}

absl::Status CheckWeight(const std::string& name, double value) {
  return value > 0 ? CheckRange(name, value, kMinParameter, kMaxParameter)
                   : CheckRange(name, value, 0, kMaxParameter);
}

}  // namespace

absl::StatusOr<Scorer> ParseScorer(std::string_view name) {
  const auto* const found = std::ranges::find(kScorerNames, name);
  if (found != std::end(kScorerNames)) return static_cast<Scorer>(found - kScorerNames);
  return absl::InvalidArgumentError(absl::StrCat("unknown scorer '", std::string(name),
                                                 "': use bm25f, bm25f-simple, field-sum or bm25"));
}

std::vector<std::string> ListBuiltInProfiles() {
  std::vector<std::string> names;
  for (const BuiltInProfile& built_in : kBuiltIns) names.emplace_back(built_in.name);
  return names;
}

Profile Profile::Default(const Schema& schema) {
  return ResolveBuiltInProfile(kBuiltIns[0], schema);
}

absl::StatusOr<Profile> Profile::GetBuiltIn(std::string_view name, const Schema& schema) {
  for (const BuiltInProfile& built_in : kBuiltIns) {
    if (built_in.name == name) return ResolveBuiltInProfile(built_in, schema);
  }
  return absl::NotFoundError(absl::StrCat("unknown profile ", QuoteExcerpt(name), ": use one of ",
                                          absl::StrJoin(ListBuiltInProfiles(), ", ")));
}

absl::StatusOr<Profile> Profile::FromProto(const v1::Profile& proto, const Schema& schema) {
  Profile defaults;
  SetUniformFieldWeights(schema, defaults);
  return defaults.WithOverrides(proto, schema);
}

absl::StatusOr<Profile> Profile::WithOverrides(const v1::Profile& overrides,
                                               const Schema& schema) const {
  Profile profile = *this;
  if (!overrides.scorer().empty()) {
    ASSIGN_OR_RETURN(profile.scorer, ParseScorer(overrides.scorer()));
  }
  if (overrides.has_k1()) profile.k1 = overrides.k1();
  if (overrides.has_b()) {
    profile.b = overrides.b();
    std::fill_n(profile.field_b.begin(), field_count, profile.b);
  }
  if (overrides.has_title_bonus()) profile.title_bonus = overrides.title_bonus();
  if (overrides.has_exact_title_first()) profile.exact_title_first = overrides.exact_title_first();
  if (overrides.has_classic_scale()) profile.classic_scale = overrides.classic_scale();
  RETURN_IF_ERROR(CheckRange("k1", profile.k1, kMinParameter, kMaxParameter));
  RETURN_IF_ERROR(CheckRange("b", profile.b, 0, 1));
  RETURN_IF_ERROR(CheckWeight("titleBonus", profile.title_bonus));

  std::array<bool, kMaxTextFields> is_overridden{};
  for (const auto& [name, field] : overrides.fields()) {
    const std::optional<int> number = schema.FindField(name);
    if (!number) {
      return absl::InvalidArgumentError(absl::StrCat("the profile names the unknown field '", name,
                                                     "': the collection's text fields are ",
                                                     absl::StrJoin(schema.fields(), ", ")));
    }
    if (std::exchange(is_overridden[*number], true)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the profile names the field '", schema.fields()[*number], "' twice"));
    }
    if (field.has_weight()) profile.field_weight[*number] = field.weight();
    if (field.has_b()) profile.field_b[*number] = field.b();
    RETURN_IF_ERROR(CheckWeight(name + " weight", profile.field_weight[*number]));
    RETURN_IF_ERROR(CheckRange(name + " b", profile.field_b[*number], 0, 1));
  }
  return profile;
}

v1::Profile Profile::ToProto(const Schema& schema) const {
  v1::Profile proto;
  proto.set_scorer(std::string(kScorerNames[static_cast<int>(scorer)]));
  proto.set_k1(k1);
  proto.set_b(b);
  proto.set_title_bonus(title_bonus);
  proto.set_exact_title_first(exact_title_first);
  proto.set_classic_scale(classic_scale);
  for (int number = 0; number < field_count; ++number) {
    v1::FieldProfile& field = (*proto.mutable_fields())[schema.fields()[number]];
    field.set_weight(field_weight[number]);
    field.set_b(field_b[number]);
  }
  return proto;
}

}  // namespace fieldstone
