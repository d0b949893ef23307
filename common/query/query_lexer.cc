#include "common/query/query_lexer.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"

namespace fieldstone {
namespace {

// Languages differ in which marks open and which close, so each mark can do either. Single quotes
// are omitted because they are also apostrophes.
constexpr std::string_view kNonAsciiQuotes[] = {"“",  "”", "„", "‟",  "＂", "«",
                                                "»",  "❝", "❞", "「", "」", "『",
                                                "』", "｢", "｣", "〝", "〞", "〟"};
constexpr std::string_view kNonAsciiSpaces[] = {"\u0085", "\u00A0", "\u1680", "\u2000", "\u2001",
                                                "\u2002", "\u2003", "\u2004", "\u2005", "\u2006",
                                                "\u2007", "\u2008", "\u2009", "\u200A", "\u2028",
                                                "\u2029", "\u202F", "\u205F", "\u3000"};

size_t MatchAnyPrefix(std::string_view text, std::span<const std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (text[0] == choice[0] && text.starts_with(choice)) return choice.size();
  }
  return 0;
}

// Returns the byte size of the whitespace character at the start of `text`, or 0.
size_t GetSpaceSize(std::string_view text) {
  if (text.empty()) return 0;
  return absl::ascii_isascii(text[0]) ? size_t{absl::ascii_isspace(text[0])}
                                      : MatchAnyPrefix(text, kNonAsciiSpaces);
}

bool BeginsOperand(std::string_view text) { return !text.empty() && GetSpaceSize(text) == 0; }

bool BeginsFlag(std::string_view text) {
  return text.starts_with("--") && text.size() > 2 && absl::ascii_isalpha(text[2]);
}

// A sign that begins "--flag", "->member", "+=" or "+/-" is punctuation, but "+--flag" is a must
// clause.
Occur ConsumeSign(std::string_view& text) {
  const char sign = text[0];
  const std::string_view operand = text.substr(1);
  if ((sign != '+' && sign != '-') || !BeginsOperand(operand)) return Occur::kShould;
  if (std::string_view("+->=/").find(operand[0]) != std::string_view::npos &&
      !(sign == '+' && BeginsFlag(operand))) {
    return Occur::kShould;
  }
  text.remove_prefix(1);
  return sign == '+' ? Occur::kMust : Occur::kMustNot;
}

// If `text` begins with a closed quotation, removes it and returns its content. Only the last quote
// of a query can be unclosed, so at most one scan reaches the end without a result.
std::optional<std::string_view> ConsumeQuotation(std::string_view& text) {
  const size_t begin = GetQuoteSize(text);
  if (begin == 0) return std::nullopt;
  for (size_t end = begin; end < text.size(); ++end) {
    if (const size_t closing = GetQuoteSize(text.substr(end)); closing > 0) {
      const std::string_view inside = text.substr(begin, end - begin);
      text.remove_prefix(end + closing);
      return inside;
    }
  }
  return std::nullopt;
}

std::string_view ConsumeUntilSpace(std::string_view& text) {
  size_t size = 0;
  while (BeginsOperand(text.substr(size))) ++size;
  const std::string_view operand = text.substr(0, size);
  text.remove_prefix(size);
  return operand;
}

// Returns true only if `text` has no operators. This is the fast path for most queries.
bool IsPlainAscii(std::string_view text) {
  return std::ranges::none_of(text, [](char c) {
    return c == '+' || c == '-' || c == ':' || c == '"' || !absl::ascii_isascii(c);
  });
}

}  // namespace

size_t GetQuoteSize(std::string_view text) {
  if (text.empty()) return 0;
  return absl::ascii_isascii(text[0]) ? size_t{text[0] == '"'}
                                      : MatchAnyPrefix(text, kNonAsciiQuotes);
}

std::optional<QueryFragment> QueryLexer::Next() {
  if (pending_) return std::exchange(pending_, std::nullopt);
  if (remaining_.empty()) return std::nullopt;
  if (IsPlainAscii(remaining_)) return QueryFragment{.text = std::exchange(remaining_, {})};

  const std::string_view text = remaining_;
  // The hyphen of "steel"-frame is inside a word.
  bool after_space = std::exchange(at_start_, false) || text[0] != '-';
  while (!remaining_.empty()) {
    const std::string_view plain_text = text.substr(0, text.size() - remaining_.size());
    if (after_space) {
      pending_ = ConsumeOperator(remaining_);
    } else if (plain_text.empty() || !absl::ascii_isalnum(plain_text.back())) {
      // The inch mark in 5" does not open a quotation.
      if (const auto phrase = ConsumeQuotation(remaining_))
        pending_ = {*phrase, Occur::kMust, kAnyField, true};
    }
    if (pending_) return QueryFragment{.text = plain_text};
    const size_t space = GetSpaceSize(remaining_);
    after_space = space > 0;
    remaining_.remove_prefix(std::max<size_t>(space, 1));
  }
  return QueryFragment{.text = text};
}

std::optional<QueryFragment> QueryLexer::ConsumeOperator(std::string_view& text) const {
  QueryFragment fragment;
  fragment.occur = ConsumeSign(text);
  fragment.field = ConsumeFieldPrefix(text);
  if (const std::optional<std::string_view> phrase = ConsumeQuotation(text)) {
    fragment.text = *phrase;
    fragment.quoted = true;
    if (fragment.occur == Occur::kShould) fragment.occur = Occur::kMust;
    return fragment;
  }
  if (fragment.occur == Occur::kShould && fragment.field == kAnyField) return std::nullopt;
  fragment.text = ConsumeUntilSpace(text);
  return fragment;
}

int QueryLexer::ConsumeFieldPrefix(std::string_view& text) const {
  size_t size = 0;
  while (size < text.size() && (absl::ascii_isalnum(text[size]) || text[size] == '_')) ++size;
  if (!text.substr(size).starts_with(':') || !BeginsOperand(text.substr(size + 1)))
    return kAnyField;
  const std::optional<int> field = schema_.FindField(text.substr(0, size));
  if (field) text.remove_prefix(size + 1);
  return field.value_or(kAnyField);
}

}  // namespace fieldstone
