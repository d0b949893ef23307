#pragma once

#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "common/schema/document.h"
#include "common/schema/schema.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone::cli {

// Prints a warning, once for each shard, if a response omits it or used a lagging replica of it.
class ShardWarnings {
 public:
  template <typename Response>
  void WarnAbout(const Response& response) {
    for (const std::string& shard : response.unreachable())
      WarnOnce("partial results: " + shard + " did not answer");
    for (const std::string& shard : response.lagging())
      WarnOnce("results may lack recent writes: " + shard + " answered from a lagging replica");
  }

 private:
  void WarnOnce(const std::string& message);

  std::set<std::string> printed_messages_;
};

// Prints search responses as text: each hit with its title (or else the start of its text), its
// snippets with the matches in brackets and its explanation, and then the total and the facets.
class SearchResultPrinter {
 public:
  // If `selected_keys`, each hit's JSON is printed instead of its title.
  SearchResultPrinter(const Schema& schema, bool selected_keys)
      : title_field_(schema.title_field()), parser_(schema), selected_keys_(selected_keys) {}

  void Print(const v1::SearchResponse& response);

 private:
  std::string MakeCaption(const std::string& json);

  std::optional<int> title_field_;
  DocumentParser parser_;
  bool selected_keys_;
};

}  // namespace fieldstone::cli
