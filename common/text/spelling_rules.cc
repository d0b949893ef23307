#include "common/text/spelling_rules.h"

#include <algorithm>
#include <cstddef>
#include <functional>

#include "absl/strings/str_split.h"
#include "common/text/tokenizer.h"

namespace fieldstone {
namespace {

struct LanguageSpelling {
  std::string_view language;
  // The elided words that may precede an apostrophe, separated by spaces.
  const char* elisions = "";
  // The suffixes that the stemmer recognizes only with their accents. One that is equally common
  // without them, such as the French -ité (compare petite), is omitted.
  const char* suffixes = "";
};

constexpr LanguageSpelling kLanguageSpellings[] = {
    {.language = "catalan",
     .elisions = "d l m n s t",
     .suffixes = "ó ió nça iós òria òries uïts ínia ícia ícies ància àncies ència ències éixer "
                 "ístic ística ístics íssim íssima íssims íssimes àvem àveu íem íeu"},
    {.language = "french",
     .elisions = "c d j l m n qu s t jusqu lorsqu puisqu quoiqu",
     .suffixes = "ée ées ât âmes èrent bilité bilités icité icités ivité ivités alité alités ère "
                 "ères èrement yé ïsme ïsmes ïste ïstes ïque ïques"},
    {.language = "hungarian",
     .suffixes = "ó át ól nál nél ért ként képp képpen ják jék jét ján ákat ákra ékkal éknál "
                 "ának ének ában ében ává ővé ót iót tók óra óba óban ónak ónál óhoz óról óból "
                 "ótól óval óan ően őre őbe őben őnek őnél ővel őket óként ációk"},
    {.language = "irish",
     .elisions = "b d m",
     .suffixes = "í áil áin íocht íochta adaíl óidigh óideacha"},
    {.language = "italian",
     .elisions =
         "c d l m s t v un all dall dell nell sull coll gl agl dagl degl negl sugl quest quell",
     .suffixes = "bilità icità ività alità"},
    {.language = "lithuanian",
     .suffixes = "ų ųjų ąjį ąją ąsias ėje ėse ėmis ėms ėti ėjo ėja ėjas ėjai ėjos ėjų ėjui ėjus "
                 "ėjams ėjais čia čio čių čiai čios čias čius čiui čiau čiam čioje čiais čiams "
                 "čiame čioms čiose čiuose čiomis džia džio džių džiai džios džias džius džiui "
                 "džiais džiams iškas iška iško iškų iškai iškos iškus iškais iškame iškoje "
                 "iškose iškomis"},
    {.language = "portuguese",
     .suffixes = "ão ães ões ção ções ável áveis ível íveis ência ências ância âncias íamos íeis "
                 "ávamos áramos éramos íramos ássemos êssemos íssemos uído uída uídos uídas"},
    {.language = "romanian",
     .suffixes = "ţi ză şi ră că ţie ţia ţiei ţiilor nţa ând ându şti şte răm tăţi ăţile ţiune "
                 "ţiunea ţiuni ţiunii ţiunile ţiunilor"},
    {.language = "spanish",
     .suffixes = "ió ión ía ías ían íamos íais erán irán eré áis éis ábamos áramos éramos ásemos "
                 "ésemos ificó"},
};

bool IsOneOf(char c, std::string_view letters) { return letters.find(c) != std::string_view::npos; }

// After a vowel, и is й in all but a few endings.
void RestoreRussianAccents(std::string_view word, std::string& restored) {
  constexpr std::string_view kVowels[] = {"а", "е", "и", "о", "у", "ы", "э", "ю", "я"};
  constexpr std::string_view kFollowers[] = {"ш", "те", "ся"};
  constexpr std::string_view kPlain = "и";
  restored = word;
  for (size_t offset = word.find(kPlain); offset != std::string_view::npos;
       offset = word.find(kPlain, offset + 1)) {
    const std::string_view before = word.substr(0, offset);
    const std::string_view after = word.substr(offset + kPlain.size());
    if (std::ranges::any_of(kVowels, [&](auto vowel) { return before.ends_with(vowel); }) &&
        (after.empty() ||
         std::ranges::any_of(kFollowers, [&](auto next) { return after.starts_with(next); }))) {
      restored.replace(offset, kPlain.size(), "й");
    }
  }
}

// The stemmer removes only suffixes that are in vowel harmony. Folding preserves a and e, so each
// other vowel is made back or front to match the next a or e, or else the last one.
void RestoreTurkishAccents(std::string_view word, std::string& restored) {
  constexpr std::string_view kVowels = "aeiou";
  restored.clear();
  const size_t last_harmony_vowel = word.find_last_of("ae");
  for (size_t i = 0; i < word.size(); ++i) {
    const size_t harmony_vowel = std::min(word.find_first_of("ae", i), last_harmony_vowel);
    const bool front = harmony_vowel != std::string_view::npos && word[harmony_vowel] == 'e';
    const std::string_view before = word.substr(0, i);
    const char c = word[i];
    const bool in_ki = i > 3 && (before.ends_with("ak") || before.ends_with("nk"));  // Invariant.
    if (c == 'i' && !front && !in_ki) {
      restored += "ı";
    } else if (front && IsOneOf(c, "ou")) {
      restored += c == 'o' ? "ö" : "ü";
    } else if (c == 's' && (before.ends_with("mi") || before.ends_with("mu"))) {
      restored += "ş";
    } else if (c == 'g' && i > 0 && i + 1 < word.size() && IsOneOf(word[i - 1], kVowels) &&
               IsOneOf(word[i + 1], kVowels)) {
      restored += "ğ";
    } else {
      restored += c;
    }
  }
}

}  // namespace

SpellingRules::SpellingRules(std::string_view language)
    : is_russian_(language == "russian"), is_turkish_(language == "turkish") {
  const auto* const rules =
      std::ranges::find(kLanguageSpellings, language, &LanguageSpelling::language);
  if (rules == std::end(kLanguageSpellings)) return;
  elisions_ = absl::StrSplit(rules->elisions, ' ', absl::SkipEmpty());
  for (const absl::string_view accented : absl::StrSplit(rules->suffixes, ' ')) {
    suffixes_.push_back(
        {SplitFoldedWords({accented.data(), accented.size()})[0], std::string(accented)});
  }
  std::ranges::stable_sort(suffixes_, std::greater(),
                           [](const Suffix& suffix) { return suffix.folded.size(); });
}

std::string_view SpellingRules::StripClitics(std::string_view word) const {
  if (!is_turkish_ && elisions_.empty()) return word;
  const size_t apostrophe = word.find('\'');
  if (apostrophe == std::string_view::npos || apostrophe + 1 == word.size()) return word;
  const std::string_view head = word.substr(0, apostrophe);
  if (is_turkish_) return head.size() > 1 ? head : word;  // Keeps O'Brien.
  const bool elided = std::ranges::find(elisions_, head) != elisions_.end();
  return elided ? word.substr(apostrophe + 1) : word;
}

std::string_view SpellingRules::RestoreAccents(std::string_view word, std::string& buffer) const {
  if (is_russian_ || is_turkish_) {
    (is_russian_ ? RestoreRussianAccents : RestoreTurkishAccents)(word, buffer);
    return buffer;
  }
  for (const auto& [folded, accented] : suffixes_) {
    if (word.size() > folded.size() && word.ends_with(folded)) {
      return buffer.assign(word, 0, word.size() - folded.size()).append(accented);
    }
  }
  return word;
}

}  // namespace fieldstone
