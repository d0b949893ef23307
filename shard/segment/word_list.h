#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "common/base/string_list.h"
#include "shard/segment/postings.h"
#include "shard/segment/segment.h"

// A segment's unstemmed words, front-coded in byte order, for prefix queries and spelling
// correction. Each maps to its term and to the postings that contain it, so a word disappears
// exactly when its last document does.
//
// A page is its size in 32 bits, then for each word:
//
//   a byte     the length of the prefix shared with the previous word (0 for a page's first)
//   a byte     the length of the word's remaining suffix
//   a byte     how many trailing bytes of the word its term lacks
//   a byte     the length of the term's suffix, which replaces those bytes
//   the word's suffix, then the term's suffix
//   a varint   the size of its posting set, which follows; 0 if every posting has the word
//
// A posting set starts with a byte: 1 for a bitmap of posting indexes, or 0 for their deltas as
// varints.
namespace fieldstone::shard {

// Iterates over the words of one page. It stays in bounds even if the page is corrupt.
class WordCursor {
 public:
  // `page` may be null, which has no words.
  explicit WordCursor(const char* page);

  // Advances to the next word. Returns false at the end of the page, or at corrupt data.
  bool Next();

  // Returns the offset of the next word in `page`, which must be this cursor's page.
  uint32_t GetNextOffset(const char* page) const { return next_ - page; }
  // Makes Next() read the word at `offset` of `page`. Every word in between must start with the
  // prefix that this word shares with its predecessor.
  void SeekTo(const char* page, uint32_t offset);

  std::string_view word() const { return {word_.data(), size_}; }
  // The length of the prefix shared with the previous word.
  size_t shared() const { return shared_; }
  std::string GetTerm() const {
    return std::string(word().substr(0, size_ - removed_size_)).append(term_suffix_);
  }
  std::string_view posting_set() const { return posting_set_; }

 private:
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  std::array<char, 2 * 256> word_;
  size_t size_ = 0;
  size_t shared_ = 0;
  size_t removed_size_ = 0;
  std::string_view term_suffix_;
  std::string_view posting_set_;
};

// Appends the posting indexes in `posting_set`, for a list of `posting_count` postings.
void DecodePostingSet(std::string_view posting_set, uint32_t posting_count,
                      std::vector<uint32_t>& posting_indexes);

// Calls `visit` with each word of `segment` from `first` on, while it returns true.
template <typename Visit>
void ForEachWord(const Segment& segment, std::string_view first, PageLease& lease, Visit visit) {
  const auto open = [&](uint32_t page) {
    return WordCursor(segment.pages().Get(segment.layout().first_words + page, lease));
  };
  const auto page_indexes = std::views::iota(0U, segment.info().word_pages());
  const auto first_later_page = std::ranges::partition_point(page_indexes, [&](uint32_t page) {
    WordCursor cursor = open(page);
    return cursor.Next() && cursor.word() < first;
  });
  bool reached = false;
  for (auto page = static_cast<uint32_t>(
           std::max<ptrdiff_t>(first_later_page - page_indexes.begin() - 1, 0));
       page < page_indexes.size(); ++page) {
    for (WordCursor cursor = open(page); cursor.Next();) {
      reached = reached || cursor.word() >= first;
      if (reached && !visit(std::as_const(cursor))) return;
    }
  }
}

// A segment's word list, decoded in memory so that it can be sorted.
class WordTable {
 public:
  uint32_t size() const { return words_.size(); }
  std::string_view word(uint32_t index) const { return words_[index]; }
  std::string_view term(uint32_t index) const { return terms_[index]; }
  std::string_view posting_set(uint32_t index) const { return posting_sets_[index]; }

  // `posting_count` is the size of the term's list.
  void Add(std::string_view term, const SurfaceForms& forms, uint32_t posting_count);
  // Adds the words of `segment`.
  absl::Status Read(const Segment& segment);

  // Calls `add_page` with each page, until it fails.
  absl::Status Write(const std::function<absl::Status(std::string_view)>& add_page) const;

 private:
  StringList words_;
  StringList terms_;
  StringList posting_sets_;
  std::string scratch_;
};

// Reads a segment's surface forms term by term, alongside an iteration over its terms.
class SurfaceFormReader {
 public:
  absl::Status Open(const Segment& segment);

  // Adds the surface forms of `term` to `forms`. Terms must be requested in byte order.
  // `posting_indexes` maps each posting of the segment's list to its new index, or kNoPosting.
  void AddTo(SurfaceForms& forms, std::string_view term, std::span<const uint32_t> posting_indexes);

 private:
  WordTable table_;
  std::vector<uint32_t> by_term_;
  size_t next_ = 0;
  std::vector<uint32_t> old_posting_indexes_;
};

}  // namespace fieldstone::shard
