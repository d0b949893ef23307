#include "common/text/stemmer.h"

#include <libstemmer.h>

#include <algorithm>
#include <cstddef>
#include <new>

#include "absl/strings/ascii.h"
#include "common/text/folding.h"
#include "common/text/spelling_rules.h"
#include "common/text/word.h"

namespace fieldstone {
namespace {

// Snowball's English rules only rewrite suffixes, and do not change words of two letters. Most rare
// words (names, numbers, identifiers) have none of those suffixes, and can skip the stemmer.
bool MayHaveEnglishSuffix(std::string_view word) {
  if (word.size() <= 2) return false;
  const auto follows = [before = word[word.size() - 2]](std::string_view letters) {
    return letters.find(before) != std::string_view::npos;
  };
  switch (word.back()) {
    case 'e':
    case 's':
    case 'y':
      return true;
    case 'c':  // -ic
      return follows("i");
    case 'd':  // -ed
      return follows("e");
    case 'g':  // -ing
    case 't':  // -ant, -ent
      return follows("n");
    case 'i':  // -enci, -logi, -li, -iti
      return follows("cglt");
    case 'l':  // -al, -ll, -ful
      return follows("alu");
    case 'm':  // -ism
      return follows("s");
    case 'n':  // -ion
      return follows("o");
    case 'r':  // -er, -ator
      return follows("eo");
    default:
      return false;
  }
}

// Stemming would conflate hexadecimal digests that differ in a final "e" or "ed".
bool IsHexDigest(std::string_view word) {
  constexpr size_t kMinDigestLength = 7;  // As Git abbreviates them.
  return word.size() >= kMinDigestLength && std::ranges::all_of(word, absl::ascii_isxdigit) &&
         std::ranges::any_of(word, absl::ascii_isdigit);
}

// Whether `word` is a version number with a leading v, such as v1.2.
bool IsPrefixedVersion(std::string_view word) {
  return word[0] == 'v' && word.size() > 3 && absl::ascii_isdigit(word[1]) &&
         word.find('.') != std::string_view::npos;
}

}  // namespace

Stemmer::Stemmer(const Language& language)
    : spelling_(language.spelling()),
      is_english_(language.index() == Language::English().index()),
      snowball_(nullptr, sb_stemmer_delete) {
  if (language.index() == Language::None().index()) return;
  snowball_.reset(sb_stemmer_new(language.name().c_str(), "UTF_8"));
  if (snowball_ == nullptr) throw std::bad_alloc();
}

std::string_view Stemmer::Stem(std::string_view word) {
  if (IsPrefixedVersion(word)) return word.substr(1);
  if (snowball_ == nullptr || (is_english_ && !MayHaveEnglishSuffix(word)) || IsHexDigest(word)) {
    return word;
  }
  if (is_english_) return RunSnowball(word);

  word = spelling_.StripClitics(word);
  std::string_view stem = RunSnowball(spelling_.RestoreAccents(word, buffer_));
  if (stem.ends_with('\'')) stem.remove_suffix(1);  // As in the stem of the Dutch auto's.
  if (!word.starts_with(stem)) {
    buffer_ = FoldUtf8(stem);
    stem = buffer_;
  }
  return stem.empty() || stem.size() > kMaxWordBytes ? word : stem;
}

std::string_view Stemmer::GetGuaranteedPrefix(std::string_view term, const Language& language) {
  if (term.find('.') != std::string_view::npos) return {};  // A leading v may be gone.
  if (language.index() == Language::None().index()) return term;
  // Other stemmers remove articles and prefixes, or transliterate.
  if (language.index() != Language::English().index()) return {};
  // English rewrites two letters at most, as in dying and die, and never the first.
  return term.substr(0, std::max<size_t>(term.size(), 3) - 2);
}

std::string_view Stemmer::RunSnowball(std::string_view word) {
  const sb_symbol* stem =
      sb_stemmer_stem(snowball_.get(), reinterpret_cast<const sb_symbol*>(word.data()),
                      static_cast<int>(word.size()));
  if (stem == nullptr) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(stem),
          static_cast<size_t>(sb_stemmer_length(snowball_.get()))};
}

}  // namespace fieldstone
