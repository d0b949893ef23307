#include "common/text/vocabulary.h"

#include <cstddef>
#include <string>

#include "common/base/string_list.h"
#include "common/text/stemmer.h"
#include "common/text/tokenizer.h"
#include "common/text/word.h"
#include "common/text/word_map.h"

namespace fieldstone {

class Vocabulary::Impl {
 public:
  explicit Impl(const Language& language) : language_(language), stemmer_(language) {}

  void Analyze(std::string_view text, std::vector<Token>& tokens) {
    word_ids_.clear();
    AnalyzeWords(text, word_ids_);
    for (const uint32_t id : word_ids_) tokens.push_back(word_tokens_[id]);
  }

  std::span<const Token> word_tokens() const { return word_tokens_; }
  std::string_view word(uint32_t id) const { return word_text_[id]; }

  void AnalyzeWords(std::string_view text, std::vector<uint32_t>& tokens) {
    const size_t start = tokens.size();
    bigrams_.clear();
    while (!text.empty()) {
      const Tokenizer::Batch words = tokenizer_.Read(text);
      const size_t first = tokens.size();
      tokens.resize(first + words.size());
      LookUp(words, tokens.data() + first);
      if (words.has_bigrams()) AddBigrams(words, first - start);
    }
  }

  std::span<const Bigram> bigrams() const { return bigrams_; }

  uint32_t size() const { return term_text_.size(); }
  std::string_view term(uint32_t id) const { return term_text_[id]; }

 private:
  // The first pass prefetches the slots of the whole batch, so that the cache misses overlap.
  void LookUp(Tokenizer::Batch words, uint32_t* tokens) {
    for (size_t i = 0; i < words.size(); ++i) words_.Prefetch(ShortWord::FromPadded(words[i]));
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string_view word = words[i];
      const auto add_word = [this, word] { return AddWord(word); };
      if (word.size() <= ShortWord::kMaxBytes) [[likely]] {
        tokens[i] = words_.FindOrAdd(ShortWord::FromPadded(word), add_word);
      } else {
        tokens[i] = words_.FindOrAdd(word, add_word);
      }
    }
  }

  [[gnu::noinline]] uint32_t AddWord(std::string_view word) {
    terms_.Prefetch(ShortWord::FromPadded(word));  // Most new words are their own stems.
    const bool stop_word = language_.IsStopWord(word);
    word_tokens_.emplace_back(InternTerm(stemmer_.Stem(word)), stop_word);
    return word_text_.Add(word);
  }

  void AddBigrams(const Tokenizer::Batch& words, size_t first_position) {
    for (size_t i = 1; i < words.size(); ++i) {
      const std::string_view bigram = words.GetBigramEndingAt(i);
      if (bigram.empty()) continue;
      bigrams_.push_back(
          {static_cast<uint32_t>(first_position + i - 1), {InternTerm(bigram), true}});
    }
  }

  uint32_t InternTerm(std::string_view term) {
    return terms_.FindOrAdd(term, [this, term] { return term_text_.Add(term); });
  }

  Language language_;
  Tokenizer tokenizer_;
  Stemmer stemmer_;
  WordMap<uint32_t> words_;
  WordMap<uint32_t> terms_;
  std::vector<Bigram> bigrams_;
  StringList term_text_;
  StringList word_text_;
  std::vector<Token> word_tokens_;
  std::vector<uint32_t> word_ids_;
};

Vocabulary::Vocabulary(const Language& language) : impl_(std::make_unique<Impl>(language)) {}
Vocabulary::~Vocabulary() = default;

void Vocabulary::Analyze(std::string_view text, std::vector<Token>& tokens) {
  impl_->Analyze(text, tokens);
}

void Vocabulary::AnalyzeWords(std::string_view text, std::vector<uint32_t>& words) {
  impl_->AnalyzeWords(text, words);
}

std::span<const Token> Vocabulary::word_tokens() const { return impl_->word_tokens(); }
std::string_view Vocabulary::word(uint32_t id) const { return impl_->word(id); }
std::span<const Vocabulary::Bigram> Vocabulary::bigrams() const { return impl_->bigrams(); }
uint32_t Vocabulary::size() const { return impl_->size(); }
std::string_view Vocabulary::term(uint32_t id) const { return impl_->term(id); }

}  // namespace fieldstone
