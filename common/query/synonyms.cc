#include "common/query/synonyms.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "common/text/query_analyzer.h"
#include "fieldstone/v1/collection.pb.h"

namespace fieldstone {
namespace {

constexpr int kMaxGroups = 10'000;
constexpr size_t kMaxSynonyms = 32;

absl::StatusOr<std::string> AnalyzeSynonym(const std::string& word, QueryAnalyzer& analyzer) {
  std::string term;
  int word_count = 0;
  analyzer.Analyze(word, [&](const QueryAnalyzer::Term& token) {
    term = token.text;
    ++word_count;
  });
  if (word_count == 1) return term;
  return absl::InvalidArgumentError(
      absl::StrCat("the synonym ", QuoteExcerpt(word), " is ", word_count,
                   " words, and must be one: `fieldstone analyze` shows how a text splits"));
}

}  // namespace

absl::StatusOr<Synonyms> Synonyms::FromProto(const v1::Synonyms& proto, const Language& language) {
  if (proto.groups_size() > kMaxGroups) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there are at most ", kMaxGroups, " groups of synonyms, got ", proto.groups_size()));
  }
  Synonyms synonyms;
  QueryAnalyzer analyzer(language);
  for (const v1::SynonymGroup& group : proto.groups()) {
    const auto make_size_error = [&group] {
      return absl::InvalidArgumentError(absl::StrCat(
          "the synonyms of ", QuoteExcerpt(group.words().empty() ? "" : group.words(0)),
          " must be 2 to ", kMaxSynonyms, " words in all, itself included"));
    };
    if (group.words_size() < 2 || std::cmp_greater(group.words_size(), kMaxSynonyms))
      return make_size_error();
    std::vector<std::string> terms;
    for (const std::string& word : group.words()) {
      ASSIGN_OR_RETURN(terms.emplace_back(), AnalyzeSynonym(word, analyzer));
    }
    for (const std::string& term : terms) {
      std::vector<std::string>& expansion = synonyms.groups_[term];
      expansion.insert(expansion.end(), terms.begin(), terms.end());
      std::ranges::sort(expansion);
      expansion.erase(std::ranges::unique(expansion).begin(), expansion.end());
      if (expansion.size() > kMaxSynonyms) return make_size_error();
    }
  }
  absl::erase_if(synonyms.groups_, [](const auto& group) { return group.second.size() < 2; });
  return synonyms;
}

std::span<const std::string> Synonyms::Lookup(std::string_view term) const {
  const auto group = groups_.find(absl::string_view(term.data(), term.size()));
  return group == groups_.end() ? std::span<const std::string>() : group->second;
}

}  // namespace fieldstone
