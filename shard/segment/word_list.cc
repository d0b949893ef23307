#include "shard/segment/word_list.h"

#include <bit>
#include <cstring>
#include <numeric>

#include "common/base/status_macros.h"
#include "common/base/varint.h"
#include "shard/segment/bytes.h"

namespace fieldstone::shard {
namespace {

// Small, since a prefix is found by reading its page from the start.
constexpr size_t kWordPageBytes = 4 << 10;
constexpr char kDeltaEncoding = 0;
constexpr char kBitmapEncoding = 1;

size_t GetCommonPrefixLength(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

void EncodePostingSet(std::span<const uint32_t> posting_indexes, uint32_t posting_count,
                      std::string& out) {
  out.clear();
  if (posting_indexes.empty() || posting_indexes.size() == posting_count) return;
  if (posting_indexes.size() < posting_count / 8) {
    out += kDeltaEncoding;
    uint32_t last = 0;
    for (const uint32_t posting_index : posting_indexes)
      AppendVarint(posting_index - std::exchange(last, posting_index), out);
    return;
  }
  out += kBitmapEncoding;
  char* const bits = AppendZeros(out, CeilDiv(posting_count, 8));
  for (const uint32_t posting_index : posting_indexes)
    bits[posting_index / 8] = static_cast<char>(bits[posting_index / 8] | 1 << posting_index % 8);
}

}  // namespace

WordCursor::WordCursor(const char* page) {
  if (page != nullptr) SeekTo(page, sizeof(uint32_t));
}

void WordCursor::SeekTo(const char* page, uint32_t offset) {
  next_ = page + offset;
  end_ = page + Load<uint32_t>(page);
}

bool WordCursor::Next() {
  constexpr ptrdiff_t kHeaderBytes = 4;
  if (end_ - next_ <= kHeaderBytes) return false;
  const auto [shared, suffix_size, removed_size, term_suffix_size] =
      Load<std::array<uint8_t, kHeaderBytes>>(next_);
  const char* input = next_ + kHeaderBytes;
  if (shared > size_ || removed_size > shared + suffix_size ||
      end_ - input <= suffix_size + term_suffix_size)
    return false;
  // One fixed-size copy suffices for most words; the page's padding makes it safe.
  constexpr size_t kShortCopyBytes = 16;
  std::memcpy(&word_[shared], input, kShortCopyBytes);
  if (suffix_size > kShortCopyBytes) std::memcpy(&word_[shared], input, suffix_size);
  shared_ = shared;
  size_ = shared + suffix_size;
  removed_size_ = removed_size;
  term_suffix_ = {input + suffix_size, term_suffix_size};
  input += suffix_size + term_suffix_size;
  const uint32_t posting_set_bytes = ReadBoundedVarint(input, end_);
  if (end_ - input < posting_set_bytes) return false;
  posting_set_ = {input, posting_set_bytes};
  next_ = input + posting_set_bytes;
  return true;
}

void DecodePostingSet(std::string_view posting_set, uint32_t posting_count,
                      std::vector<uint32_t>& posting_indexes) {
  if (posting_set.empty()) {
    posting_indexes.resize(posting_indexes.size() + posting_count);
    return std::iota(posting_indexes.end() - posting_count, posting_indexes.end(), 0);
  }
  const char* next = posting_set.data() + 1;
  const char* const end = posting_set.data() + posting_set.size();
  for (uint32_t posting_index = 0; next != end;) {
    if (posting_set[0] == kDeltaEncoding) {
      posting_index += ReadBoundedVarint(next, end);
      if (posting_index < posting_count) posting_indexes.push_back(posting_index);
      continue;
    }
    for (unsigned bits = static_cast<uint8_t>(*next++); bits != 0; bits &= bits - 1) {
      if (const uint32_t set = posting_index + std::countr_zero(bits); set < posting_count)
        posting_indexes.push_back(set);
    }
    posting_index += 8;
  }
}

void WordTable::Add(std::string_view term, const SurfaceForms& forms, uint32_t posting_count) {
  for (uint32_t form = 0; form < forms.size(); ++form) {
    words_.Add(forms.words[form]);
    terms_.Add(term);
    EncodePostingSet(forms.posting_indexes[form], posting_count, scratch_);
    posting_sets_.Add(scratch_);
  }
}

absl::Status WordTable::Read(const Segment& segment) {
  for (uint32_t index = 0; index < segment.info().word_pages(); ++index) {
    ASSIGN_OR_RETURN(const Page page, segment.pages().Copy(segment.layout().first_words + index));
    for (WordCursor cursor(page.data()); cursor.Next();) {
      words_.Add(cursor.word());
      terms_.Add(cursor.GetTerm());
      posting_sets_.Add(cursor.posting_set());
    }
  }
  return absl::OkStatus();
}

absl::Status WordTable::Write(const std::function<absl::Status(std::string_view)>& add_page) const {
  std::string page;
  std::string_view last;
  const auto flush = [&] {
    Store(page.data(), static_cast<uint32_t>(page.size()));
    last = {};
    return add_page(std::exchange(page, {}));
  };
  for (const uint32_t index : SortIndexesByBytes(size(), [this](uint32_t i) { return word(i); })) {
    if (page.empty()) AppendZeros(page, sizeof(uint32_t));
    const size_t shared = GetCommonPrefixLength(word(index), last);
    last = word(index);
    const size_t term_prefix_size = GetCommonPrefixLength(last, term(index));
    for (const size_t length : {shared, last.size() - shared, last.size() - term_prefix_size,
                                term(index).size() - term_prefix_size}) {
      page += static_cast<char>(length);
    }
    page.append(last.substr(shared)).append(term(index).substr(term_prefix_size));
    AppendVarint(posting_set(index).size(), page);
    page.append(posting_set(index));
    if (page.size() >= kWordPageBytes) RETURN_IF_ERROR(flush());
  }
  return page.empty() ? absl::OkStatus() : flush();
}

absl::Status SurfaceFormReader::Open(const Segment& segment) {
  RETURN_IF_ERROR(table_.Read(segment));
  by_term_ =
      SortIndexesByBytes(table_.size(), [this](uint32_t index) { return table_.term(index); });
  return absl::OkStatus();
}

void SurfaceFormReader::AddTo(SurfaceForms& forms, std::string_view term,
                              std::span<const uint32_t> posting_indexes) {
  while (next_ < by_term_.size() && table_.term(by_term_[next_]) < term) ++next_;
  for (; next_ < by_term_.size() && table_.term(by_term_[next_]) == term; ++next_) {
    const std::string_view word = table_.word(by_term_[next_]);
    old_posting_indexes_.clear();
    DecodePostingSet(table_.posting_set(by_term_[next_]), posting_indexes.size(),
                     old_posting_indexes_);
    std::vector<uint32_t>* form_postings = nullptr;
    for (uint32_t form = 0; form < forms.size() && form_postings == nullptr; ++form) {
      if (forms.words[form] == word) form_postings = &forms.posting_indexes[form];
    }
    for (const uint32_t old_index : old_posting_indexes_) {
      if (posting_indexes[old_index] == kNoPosting) continue;
      if (form_postings == nullptr) form_postings = &forms.Add(word);
      form_postings->push_back(posting_indexes[old_index]);
    }
  }
}

}  // namespace fieldstone::shard
