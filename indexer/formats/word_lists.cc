#include "indexer/formats/word_lists.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status_macros.h"
#include "indexer/formats/request_files.h"

namespace fieldstone::indexer {

absl::StatusOr<v1::Synonyms> ReadSynonyms(const std::string& path) {
  ASSIGN_OR_RETURN(const std::vector<std::string> lines, ReadIds(path));
  v1::Synonyms synonyms;
  for (const std::string& line : lines) {
    if (line.starts_with('#')) continue;
    v1::SynonymGroup group;
    for (absl::string_view word : absl::StrSplit(line, absl::ByAnyChar(",;\t"))) {
      word = absl::StripSuffix(absl::StripPrefix(absl::StripAsciiWhitespace(word), "\""), "\"");
      if (!word.empty()) group.add_words(std::string(word));
    }
    if (!group.words().empty()) *synonyms.add_groups() = group;
  }
  return synonyms;
}

absl::StatusOr<v1::StopWords> ReadStopWords(const std::string& path) {
  ASSIGN_OR_RETURN(const v1::Synonyms lines, ReadSynonyms(path));
  v1::StopWords stop_words;
  for (const v1::SynonymGroup& line : lines.groups()) {
    stop_words.mutable_words()->MergeFrom(line.words());
  }
  return stop_words;
}

}  // namespace fieldstone::indexer
