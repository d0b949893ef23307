#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/base/work_meter.h"
#include "common/text/grapheme_boundaries.h"
#include "common/text/language.h"
#include "common/text/query_analyzer.h"
#include "common/text/tokenizer.h"

namespace fieldstone {

// One token of a text: the term that Vocabulary produces for it, with its position and offsets.
struct LocatedWord : QueryAnalyzer::Term {
  uint32_t position;  // From 0.
  // Byte offsets in the original text, widened to whole grapheme clusters. Both are non-decreasing
  // from word to word, but words from one cluster, as in a family emoji, overlap.
  size_t begin;
  size_t end;
};

// The calling thread's tokenizer for LocateWords().
inline Tokenizer& GetLocatingTokenizer() {
  thread_local Tokenizer tokenizer(/*track_offsets=*/true);
  return tokenizer;
}

// Calls `visit(const LocatedWord&)` for each word of `text` whose folded form satisfies
// `should_visit`. Other words are not stemmed. Views are valid during that call, which must not
// analyze text itself. Returns early if `meter` is interrupted.
template <typename Predicate, typename Visit>
void LocateWords(std::string_view text, const Language& language, WorkMeter& meter,
                 Predicate should_visit, Visit visit) {
  constexpr uint64_t kUnitsPerVisit = 32;
  if (!meter.Charge(kUnitsPerVisit)) return;
  Tokenizer& tokenizer = GetLocatingTokenizer();
  QueryAnalyzer analyzer(language);
  GraphemeBoundaries graphemes(text);
  size_t position = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t base = text.size() - rest.size();
    const Tokenizer::Batch words = tokenizer.Read(rest);
    if (!meter.Charge(text.size() - rest.size() - base)) return;
    for (size_t i = 0; i < words.size(); ++i) {
      if (!should_visit(words[i])) continue;
      if (!meter.Charge(kUnitsPerVisit)) return;
      visit(LocatedWord{analyzer.AnalyzeWord(words, i), static_cast<uint32_t>(position + i),
                        graphemes.Floor(base + words.source(i).begin),
                        graphemes.Ceil(base + words.source(i).end)});
    }
    position += words.size();
  }
}

template <typename Visit>
void LocateWords(std::string_view text, const Language& language, Visit visit) {
  WorkMeter unlimited;
  LocateWords(text, language, unlimited, [](std::string_view) { return true; }, visit);
}

}  // namespace fieldstone
