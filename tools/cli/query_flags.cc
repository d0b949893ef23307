#include "tools/cli/query_flags.h"

#include <climits>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/query/aggregations.h"
#include "common/query/filter_parser.h"
#include "common/scoring/profile.h"
#include "common/shard_api/catalog.h"
#include "indexer/formats/request_files.h"
#include "tools/cli/flag_values.h"

namespace fieldstone::cli {

namespace {

using Pair = std::pair<std::string, std::string>;

absl::Status ParseSortKey(const std::string& text, v1::SortKey& key) {
  const Pair parts = absl::StrSplit(text, absl::MaxSplits(':', 1));
  const std::string direction = absl::AsciiStrToLower(parts.second);
  key.set_attribute(parts.first);
  key.set_descending(direction == "desc");
  if (direction.empty() || direction == "asc" || direction == "desc") return absl::OkStatus();
  return absl::InvalidArgumentError("give NAME, NAME:asc or NAME:desc");
}

absl::Status ParseFacet(const std::string& text, v1::FacetRequest& facet) {
  const Pair ranges = absl::StrSplit(text, absl::MaxSplits('=', 1));
  const Pair values = absl::StrSplit(ranges.first, absl::MaxSplits(':', 1));
  facet.set_attribute(values.first);
  for (const std::string& boundary : SplitList(ranges.second)) facet.add_boundaries(boundary);
  int limit = 0;
  if (!values.second.empty())
    RETURN_IF_ERROR(BindInteger(limit, 1, kMaxFacetBuckets)(values.second));
  facet.set_limit(limit);
  return absl::OkStatus();
}

absl::Status ParseBoost(const std::string& text, v1::Boost& boost) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  if (parts.size() < 2 || parts.size() > 3) {
    return absl::InvalidArgumentError(
        "give NAME:HALF or NAME:HALF:WEIGHT, such as stars:100 or published:30d:2");
  }
  boost.set_attribute(parts[0]);
  absl::string_view half_text = parts[1];
  const bool in_days = absl::ConsumeSuffix(&half_text, "d");
  const bool in_hours = !in_days && absl::ConsumeSuffix(&half_text, "h");
  double number = 0;
  if (!absl::SimpleAtod(half_text, &number) || !(number > 0))
    return absl::InvalidArgumentError(
        "give HALF as a number above 0, or as days or hours such as 30d or 12h");
  boost.set_half(number * (in_days ? 24 : 1) * (in_days || in_hours ? 3600 : 1));
  if (parts.size() == 2) return absl::OkStatus();
  RETURN_IF_ERROR(BindNumber(number)(parts[2]));
  boost.set_weight(number);
  return absl::OkStatus();
}

absl::Status ParseSnippet(const std::string& text, v1::SnippetRequest& snippet) {
  const Pair parts = absl::StrSplit(text, absl::MaxSplits(':', 1));
  snippet.set_field(parts.first);
  snippet.set_whole(parts.second == "whole");
  int length = 0;
  if (!parts.second.empty() && !snippet.whole())
    RETURN_IF_ERROR(BindInteger(length, 1, INT_MAX)(parts.second));
  snippet.set_length(length);
  return absl::OkStatus();
}

// `earlier_values` has the values of the settings parsed so far, by their normalized keys.
absl::Status ParseSetting(const std::string& text,
                          std::map<std::string, std::string>& earlier_values,
                          v1::Profile& profile) {
  const auto [key, value] = Pair(absl::StrSplit(text, absl::MaxSplits('=', 1)));
  const size_t dot = key.rfind('.');
  const std::string name =
      absl::StrReplaceAll(absl::AsciiStrToLower(key.substr(dot + 1)), {{"-", ""}, {"_", ""}});
  const std::string normalized_key = absl::AsciiStrToLower(key.substr(0, dot + 1)) + name;
  if (const std::string& earlier = earlier_values.emplace(normalized_key, value).first->second;
      earlier != value) {
    return absl::InvalidArgumentError(
        absl::StrCat(key, " is given twice, as '", earlier, "' and '", value, "': remove one"));
  }
  double number = 0;
  bool enabled = false;
  const bool is_number = absl::SimpleAtod(value, &number);
  const bool is_switch = absl::SimpleAtob(value, &enabled);
  if (dot != std::string::npos) {
    v1::FieldProfile& field = (*profile.mutable_fields())[key.substr(0, dot)];
    if (name == "weight") field.set_weight(number);
    if (name == "b") field.set_b(number);
    if (is_number && (name == "weight" || name == "b")) return absl::OkStatus();
    return absl::InvalidArgumentError("give FIELD.weight=NUMBER or FIELD.b=NUMBER");
  }
  if (name == "k1" && is_number) {
    profile.set_k1(number);
  } else if (name == "b" && is_number) {
    profile.set_b(number);
  } else if (name == "titlebonus" && is_number) {
    profile.set_title_bonus(number);
  } else if (name == "exacttitlefirst" && is_switch) {
    profile.set_exact_title_first(enabled);
  } else if (name == "classicscale" && is_switch) {
    profile.set_classic_scale(enabled);
  } else if (name == "scorer") {
    profile.set_scorer(value);
    return ParseScorer(value).status();
  } else {
    return absl::InvalidArgumentError(
        "give KEY=VALUE: a number for k1, b, titleBonus, FIELD.weight or FIELD.b, or true or false "
        "for exactTitleFirst or classicScale");
  }
  return absl::OkStatus();
}

// Returns a parser that rejects empty or non-UTF-8 values, and passes the rest to `parse`.
ValueParser RequireUtf8(ValueParser parse) {
  return [parse = std::move(parse)](const std::string& text) {
    std::string checked;
    RETURN_IF_ERROR(BindText(checked)(text));
    return parse(text);
  };
}

}  // namespace

ValueParser BindFilter(v1::Filter& filter) {
  return RequireUtf8([&filter](const std::string& text) -> absl::Status {
    ASSIGN_OR_RETURN(*filter.mutable_all_of()->add_filters(), ParseFilter(text));
    return absl::OkStatus();
  });
}

bool IsProfileFilePath(const std::string& profile) {
  if (Profile::GetBuiltIn(profile, Schema::Standard()).ok()) return false;
  std::error_code ignored;
  return profile.find('/') != std::string::npos || profile.ends_with(".json") ||
         std::filesystem::is_regular_file(profile, ignored);
}

absl::StatusOr<SearchSettings> FetchSettings(Client& client, const std::string& collection) {
  v1::GetCollectionRequest request;
  request.set_name(collection);
  ASSIGN_OR_RETURN(const v1::GetCollectionResponse response, client.GetCollection(request));
  return ParseSearchSettings(response.collection());
}

void RankingFlags::DeclareFlags(Command& command) {
  command.AddOption("--profile", "NAME|FILE", BindText(profile_),
                    "How to rank: default, site, another name from\n"
                    "`fieldstone profile list`, or a JSON file");
  DeclareOverrides(command);
}

void RankingFlags::DeclareOverrides(Command& command) {
  command.AddOption(
      "--scorer", "NAME",
      [this](const std::string& name) { return ParseScorer(scorer_ = name).status(); },
      "Replace the profile's formula: bm25f, bm25f-simple,\nfield-sum or bm25");
  DeclareSettings(command);
}

void RankingFlags::DeclareSettings(Command& command) {
  command.AddRepeatedOption(
      "--set", "KEY=VALUE", RequireUtf8([this](const std::string& text) {
        return ParseSetting(text, setting_values_, overrides_);
      }),
      "Replace one of its parameters, such as k1=1.2,\ntitle.weight=8, body.b=0.5 or titleBonus=0");
}

absl::Status RankingFlags::ApplyTo(v1::SearchRequest& request) const {
  if (const std::string& other = overrides_.scorer();
      !scorer_.empty() && !other.empty() && other != scorer_) {
    return UsageError(absl::StrCat("the scorer is given twice, as --scorer ", scorer_,
                                   " and --set scorer=", other, ": remove one"));
  }
  request.clear_ranking();
  if (IsProfileFilePath(profile_)) {
    ASSIGN_OR_RETURN(*request.mutable_profile(), indexer::ReadProfile(profile_));
  } else if (!profile_.empty()) {
    request.set_profile_name(profile_);
  }
  request.set_scorer(scorer_);
  request.clear_overrides();
  if (overrides_.ByteSizeLong() > 0) *request.mutable_overrides() = overrides_;
  return absl::OkStatus();
}

absl::StatusOr<Profile> RankingFlags::Resolve(const SearchSettings& settings) const {
  v1::SearchRequest request;
  RETURN_IF_ERROR(ApplyTo(request));
  return ResolveProfile(request, settings);
}

void QueryFlags::DeclareFlags(Command& command) {
  command.AddOption("--k", "N", BindInteger(k_, 1, kMaxHits),
                    "Maximum hits to return (default 10)");
  DeclarePlain(command);
  DeclareScoring(command);
  command.AddRepeatedOption("--sort", "NAME[:desc]", RequireUtf8([this](const std::string& text) {
                              return ParseSortKey(text, *request_.add_sort());
                            }),
                            "Order by an attribute, before the score");
  command.AddRepeatedOption(
      "--facet", "NAME[:N|=A,B]", RequireUtf8([this](const std::string& text) {
        return ParseFacet(text, *request_.add_facets());
      }),
      "Count the matches by an attribute's N most frequent\nvalues (10), or by the "
      "ranges between A, B, ...");
  command.AddSwitch("--count", count_, "Count all matches");
  command.AddSwitch("--suggest", suggest_, "Suggest a query with its typos corrected");
  command.AddRepeatedOption("--snippet", "FIELD[:N|whole]",
                            RequireUtf8([this](const std::string& text) {
                              return ParseSnippet(text, *request_.add_snippets());
                            }),
                            "Show the field's best passage, of N characters (160)");
  command.AddOption("--keys", "A,B,C", BindText(keys_), "Return only these keys of each document");
  command.AddSwitch("--explain", explain_, "Show what each hit's score is made of");
}

void QueryFlags::DeclarePlain(Command& command) {
  command.AddSwitch("--plain", plain_, "Read queries as words alone, with no operators");
}

void QueryFlags::DeclareScoring(Command& command) {
  ranking_.DeclareFlags(command);
  DeclareMatching(command);
  command.AddSwitch("--allow-partial", allow_partial_, "Answer even if some shards are down");
}

void QueryFlags::DeclareMatching(Command& command) {
  command.AddSwitch("--all-words", all_words_, "Require every free word");
  command.AddOption("--minimum-match", "N", BindInteger(minimum_match_, 1, kMaxQueryTerms),
                    "Require this many of the free words");
  command.AddSwitch("--prefix", prefix_, "Type-ahead: the last word may be unfinished");
  command.AddRepeatedOption("--filter", "TEXT", BindFilter(filter_),
                            "Such as 'year >= 2020 AND tag IN (go, rust)'");
  command.AddOption(
      "--boost", "NAME:HALF[:WEIGHT]", RequireUtf8([this](const std::string& text) {
        return ParseBoost(text, *request_.mutable_boost());
      }),
      "Favour large numbers or recent times; HALF, such as\n100 or 30d, earns half of WEIGHT (1)");
  command.AddOption("--timeout", "SECONDS", BindSeconds(timeout_seconds_),
                    "How long a query may take (default 30)");
}

absl::StatusOr<v1::SearchRequest> QueryFlags::MakeRequest(const std::string& collection) const {
  v1::SearchRequest request = request_;
  if (filter_.has_all_of()) *request.mutable_filter() = filter_;
  for (const std::string& key : SplitList(keys_)) request.add_keys(key);
  request.set_all_words(all_words_);
  request.set_minimum_match(minimum_match_);
  request.set_prefix(prefix_);
  request.set_count_hits(count_);
  request.set_suggest(suggest_);
  request.set_collection(collection);
  request.set_page_size(k_);
  request.set_plain(plain_);
  request.set_explain(explain_);
  request.set_allow_partial(allow_partial_);
  RETURN_IF_ERROR(ranking_.ApplyTo(request));
  return request;
}

std::optional<std::chrono::milliseconds> QueryFlags::timeout() const {
  if (timeout_seconds_ == 0) return std::nullopt;
  return std::chrono::round<std::chrono::milliseconds>(
      std::chrono::duration<double>(timeout_seconds_));
}

}  // namespace fieldstone::cli
