#pragma once

#include <cstddef>
#include <string_view>

#include "common/text/language.h"
#include "common/text/tokenizer.h"

namespace fieldstone {

// The query-time analyzer. It produces the same terms as Vocabulary, but in fixed memory, using a
// per-thread cache of recent stems. Construction is cheap. Use it only on the thread that created
// it; calls of Analyze() on one thread must not nest.
class QueryAnalyzer {
 public:
  struct Term {
    std::string_view text;
    std::string_view word;  // Folded, but not stemmed.
    bool stop_word;
    // The bigram of a CJK character with the preceding one, or empty.
    std::string_view bigram;
  };

  // `language` must outlive the analyzer.
  explicit QueryAnalyzer(const Language& language);

  // Calls `visit(Term)` for each position of `text`. A term's views are valid during that call.
  template <typename Visit>
  void Analyze(std::string_view text, Visit visit) {
    while (!text.empty()) {
      const Tokenizer::Batch words = tokenizer_.Read(text);
      for (size_t i = 0; i < words.size(); ++i) visit(AnalyzeWord(words, i));
    }
  }

  // Returns the term of `words[i]`. Its views are valid until the next call, and no longer than
  // `words`.
  Term AnalyzeWord(const Tokenizer::Batch& words, size_t i);

 private:
  struct Cache;

  static Cache& GetThreadCache(const Language& language);

  const Language& language_;
  Cache& cache_;
  Tokenizer& tokenizer_;
};

}  // namespace fieldstone
