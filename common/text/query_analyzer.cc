#include "common/text/query_analyzer.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "common/text/stemmer.h"
#include "common/text/word.h"

namespace fieldstone {

// Shared by all languages with the same name, whatever their stop words.
struct QueryAnalyzer::Cache {
  struct alignas(32) Entry {
    ShortWord word;
    std::array<char, 18> stem;
    uint8_t stem_size;
    bool stop_word;  // According to the language's default list.
  };

  static constexpr int kIndexBits = 12;  // 128 KiB.

  explicit Cache(const Language& language_variant)
      : language(language_variant.WithDefaultStopWords()), stemmer(language) {}

  std::array<Entry, size_t{1} << kIndexBits> entries{};  // Direct-mapped.
  Language language;
  Stemmer stemmer;
  Tokenizer tokenizer;
};

QueryAnalyzer::Cache& QueryAnalyzer::GetThreadCache(const Language& language) {
  thread_local std::vector<std::unique_ptr<Cache>> caches;
  if (language.index() >= caches.size()) caches.resize(language.index() + 1);
  std::unique_ptr<Cache>& cache = caches[language.index()];
  if (cache == nullptr) cache = std::make_unique<Cache>(language);
  return *cache;
}

QueryAnalyzer::QueryAnalyzer(const Language& language)
    : language_(language), cache_(GetThreadCache(language)), tokenizer_(cache_.tokenizer) {}

QueryAnalyzer::Term QueryAnalyzer::AnalyzeWord(const Tokenizer::Batch& words, size_t i) {
  const std::string_view word = words[i];
  const std::string_view bigram = words.GetBigramEndingAt(i);
  const ShortWord key = ShortWord::FromPadded(word);
  Cache::Entry& entry = cache_.entries[key.Hash() >> (64 - Cache::kIndexBits)];
  if (word.size() > ShortWord::kMaxBytes || entry.word != key) {
    const std::string_view stem = cache_.stemmer.Stem(word);
    if (word.size() > ShortWord::kMaxBytes || stem.size() > entry.stem.size()) {
      return {stem, word, language_.IsStopWord(word), bigram};
    }
    entry.word = key;
    std::ranges::copy(stem, entry.stem.begin());
    entry.stem_size = static_cast<uint8_t>(stem.size());
    entry.stop_word = cache_.language.IsStopWord(word);
  }
  const bool stop_word =
      language_.has_custom_stop_words() ? language_.IsStopWord(word) : entry.stop_word;
  return {{entry.stem.data(), entry.stem_size}, word, stop_word, bigram};
}

}  // namespace fieldstone
