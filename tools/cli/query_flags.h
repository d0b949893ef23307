#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "common/query/search_plan.h"
#include "fieldstone/v1/search.pb.h"
#include "tools/cli/command.h"

namespace fieldstone::cli {

// Returns whether the --profile value `profile` is a file path. A built-in name has precedence over
// a file of that name, and a file over a saved profile.
bool IsProfileFilePath(const std::string& profile);

// Returns the schema and the profiles of `collection`.
absl::StatusOr<SearchSettings> FetchSettings(Client& client, const std::string& collection);

// Parses a filter expression and adds it to the conjunction in `filter`.
ValueParser BindFilter(v1::Filter& filter);

// The ranking flags: --profile, --scorer and --set.
class RankingFlags {
 public:
  void DeclareFlags(Command& command);
  // Declares only --scorer and --set, for a command that takes its profiles in another way.
  void DeclareOverrides(Command& command);
  // Declares only --set.
  void DeclareSettings(Command& command);
  // `profile` is a name or a file path, as for --profile. Empty means the serving profile.
  void set_profile(std::string profile) { profile_ = std::move(profile); }

  // Replaces the request's ranking. Reads the profile's file, if one is named.
  absl::Status ApplyTo(v1::SearchRequest& request) const;
  // Returns the profile that the flags select in a collection with `settings`.
  absl::StatusOr<Profile> Resolve(const SearchSettings& settings) const;

 private:
  std::string profile_;
  std::string scorer_;
  v1::Profile overrides_;
  std::map<std::string, std::string> setting_values_;
};

// The flags that fill a SearchRequest, apart from its query text.
class QueryFlags {
 public:
  // The timeout that a server applies to a call without a deadline.
  static constexpr std::chrono::seconds kDefaultTimeout{30};

  void DeclareFlags(Command& command);
  // Declares only the flags that affect matching and scoring, except --plain.
  void DeclareScoring(Command& command);
  // As DeclareScoring(), without the ranking flags and --allow-partial.
  void DeclareMatching(Command& command);
  void DeclarePlain(Command& command);

  // Returns a request that lacks only the query. Reads the profile's file, if one is named.
  absl::StatusOr<v1::SearchRequest> MakeRequest(const std::string& collection) const;

  std::optional<std::chrono::milliseconds> timeout() const;

 private:
  // Holds the fields that flag parsers set directly.
  v1::SearchRequest request_;
  v1::Filter filter_;
  int k_ = 10;
  int minimum_match_ = 0;
  RankingFlags ranking_;
  std::string keys_;
  bool plain_ = false;
  bool all_words_ = false;
  bool prefix_ = false;
  bool count_ = false;
  bool suggest_ = false;
  bool explain_ = false;
  bool allow_partial_ = false;
  double timeout_seconds_ = 0;
};

}  // namespace fieldstone::cli
