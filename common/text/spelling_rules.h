#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fieldstone {

// Converts a folded word to the spelling that a language's stemmer expects.
//
// Stemming before folding would give a different term for a word typed without its accents, and
// stemming after folding would miss the accented suffixes. So words are folded first, and the
// accents that the stemmer looks for are restored by rule. Immutable.
class SpellingRules {
 public:
  explicit SpellingRules(std::string_view language);

  // Removes a clitic attached by an apostrophe: the article of l'avion, or the case suffix of
  // Ankara'da.
  std::string_view StripClitics(std::string_view word) const;
  // The elided words that may precede such an apostrophe.
  const std::vector<std::string>& elisions() const { return elisions_; }

  // Returns `word`, or a view of `buffer`.
  std::string_view RestoreAccents(std::string_view word, std::string& buffer) const;

 private:
  struct Suffix {
    std::string folded;
    std::string accented;
  };

  bool is_russian_;
  bool is_turkish_;
  std::vector<std::string> elisions_;
  std::vector<Suffix> suffixes_;  // Longest first.
};

}  // namespace fieldstone
