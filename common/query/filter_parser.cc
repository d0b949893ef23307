#include "common/query/filter_parser.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "common/query/query_lexer.h"

namespace fieldstone {
namespace {

// An operator comes before any shorter one that is its prefix.
constexpr std::pair<const char*, v1::Operator> kComparisonOperators[] = {
    {"<=", v1::OPERATOR_LESS_OR_EQUAL}, {">=", v1::OPERATOR_GREATER_OR_EQUAL},
    {"<", v1::OPERATOR_LESS},           {">", v1::OPERATOR_GREATER},
    {"==", v1::OPERATOR_EQUAL},         {"=", v1::OPERATOR_EQUAL},
    {":", v1::OPERATOR_EQUAL}};

size_t GetSingleQuoteSize(std::string_view text) {
  for (const std::string_view mark : {"'", "‘", "’", "‚"}) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

// A recursive descent parser for the grammar in filter_parser.h.
class FilterParser {
 public:
  explicit FilterParser(std::string_view text) : remaining_(text.data(), text.size()) {}

  absl::Status ParseAll(v1::Filter& filter) {
    RETURN_IF_ERROR(ParseOr(filter, 0));
    return IsAtEnd() ? absl::OkStatus()
                     : MakeSyntaxError("AND, OR, or quotes around a value with spaces,");
  }

 private:
  absl::Status ParseOr(v1::Filter& filter, int depth) {
    do {
      v1::Filters& conjunction = *filter.mutable_any_of()->add_filters()->mutable_all_of();
      do {
        RETURN_IF_ERROR(ParseUnary(*conjunction.add_filters(), depth));
      } while (ConsumeKeyword("and"));
    } while (ConsumeKeyword("or"));
    UnwrapSingletonLists(filter);
    return absl::OkStatus();
  }

  // A list with one element would count toward kMaxFilterDepth.
  static void UnwrapSingletonLists(v1::Filter& filter) {
    v1::Filters& list = filter.has_any_of() ? *filter.mutable_any_of() : *filter.mutable_all_of();
    if (filter.has_any_of()) {
      for (v1::Filter& conjunction : *list.mutable_filters()) UnwrapSingletonLists(conjunction);
    }
    if (list.filters_size() == 1) filter = v1::Filter(std::move(*list.mutable_filters(0)));
  }

  absl::Status ParseUnary(v1::Filter& filter, int depth) {
    if (depth == kMaxFilterDepth) {
      return absl::InvalidArgumentError(
          absl::StrCat("the filter nests more than ", kMaxFilterDepth, " deep"));
    }
    if (ConsumeKeyword("not"))
      return ParseUnary(*filter.mutable_none_of()->add_filters(), depth + 1);
    if (ConsumeSymbol("(")) {
      RETURN_IF_ERROR(ParseOr(filter, depth + 1));
      return ConsumeSymbol(")") ? absl::OkStatus() : MakeSyntaxError("')'");
    }
    const absl::string_view name = PeekWord();
    if (name.empty()) return MakeSyntaxError("an attribute's name");
    remaining_.remove_prefix(name.size());
    const bool unequal = ConsumeSymbol("!=") || ConsumeSymbol("<>");
    const bool negated = unequal || ConsumeKeyword("not");
    v1::Filter& predicate = negated ? *filter.mutable_none_of()->add_filters() : filter;
    v1::Comparison& comparison = *predicate.mutable_comparison();
    comparison.set_attribute(std::string(name));
    comparison.set_op(v1::OPERATOR_EQUAL);
    has_null_ = false;
    RETURN_IF_ERROR(unequal ? ParseValue(comparison) : ParsePredicate(comparison));
    return has_null_ ? AddMissingValuePredicate(predicate) : absl::OkStatus();
  }

  // Extends `predicate`, a comparison whose null value was removed, to also match documents that
  // have no value.
  static absl::Status AddMissingValuePredicate(v1::Filter& predicate) {
    v1::Comparison comparison = std::move(*predicate.mutable_comparison());
    if (comparison.op() != v1::OPERATOR_EQUAL) {
      return absl::InvalidArgumentError(
          absl::StrCat("the filter orders ", QuoteExcerpt(comparison.attribute()),
                       " against null: use = null or != null, or quote \"null\" for that text"));
    }
    v1::Filter& missing =
        comparison.values().empty() ? predicate : *predicate.mutable_any_of()->add_filters();
    v1::Comparison& exists = *missing.mutable_none_of()->add_filters()->mutable_comparison();
    exists.set_attribute(comparison.attribute());
    exists.set_op(v1::OPERATOR_EXISTS);
    if (!comparison.values().empty())
      *predicate.mutable_any_of()->add_filters()->mutable_comparison() = std::move(comparison);
    return absl::OkStatus();
  }

  absl::Status ParsePredicate(v1::Comparison& comparison) {
    if (ConsumeKeyword("exists")) {
      comparison.set_op(v1::OPERATOR_EXISTS);
      return absl::OkStatus();
    }
    if (ConsumeKeyword("in")) {
      if (!ConsumeSymbol("(")) return MakeSyntaxError("'('");
      do {
        RETURN_IF_ERROR(ParseValue(comparison));
      } while (ConsumeSymbol(","));
      return ConsumeSymbol(")") ? absl::OkStatus() : MakeSyntaxError("',' or ')'");
    }
    for (const auto& [symbol, op] : kComparisonOperators) {
      if (!ConsumeSymbol(symbol)) continue;
      comparison.set_op(op);
      return ParseValue(comparison);
    }
    return MakeSyntaxError("=, !=, <, <=, >, >=, IN or EXISTS");
  }

  absl::Status ParseValue(v1::Comparison& comparison) {
    std::string& value = *comparison.add_values();
    if (IsAtEnd()) return MakeSyntaxError("a value");
    for (const auto quote_size : {GetQuoteSize, GetSingleQuoteSize}) {
      const auto consume_quote = [&] {
        const size_t size = quote_size({remaining_.data(), remaining_.size()});
        remaining_.remove_prefix(size);
        return size > 0;
      };
      if (!consume_quote()) continue;
      while (!consume_quote()) {
        if (remaining_.empty()) return MakeSyntaxError("a closing quote");
        const std::string_view next(remaining_.data() + 1, remaining_.size() - 1);
        if (remaining_[0] == '\\' && (next.starts_with('\\') || quote_size(next) > 0))
          remaining_.remove_prefix(1);
        value += remaining_[0];
        remaining_.remove_prefix(1);
      }
      return absl::OkStatus();
    }
    value = std::string(remaining_.substr(0, remaining_.find_first_of(" \t\r\n,()<>=")));
    remaining_.remove_prefix(value.size());
    if (value.empty()) return MakeSyntaxError("a value");
    if (absl::EqualsIgnoreCase(value, "null")) {
      comparison.mutable_values()->RemoveLast();
      has_null_ = true;
    }
    return absl::OkStatus();
  }

  // Each of these skips leading whitespace.
  bool IsAtEnd() { return (remaining_ = absl::StripLeadingAsciiWhitespace(remaining_)).empty(); }
  bool ConsumeSymbol(absl::string_view symbol) {
    return !IsAtEnd() && absl::ConsumePrefix(&remaining_, symbol);
  }
  absl::string_view PeekWord() {
    if (IsAtEnd()) return {};
    const auto in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
    return remaining_.substr(0, std::ranges::find_if_not(remaining_, in_word) - remaining_.begin());
  }
  bool IsAtKeyword(absl::string_view word) { return absl::EqualsIgnoreCase(PeekWord(), word); }
  bool ConsumeKeyword(absl::string_view word) {
    if (!IsAtKeyword(word)) return false;
    remaining_.remove_prefix(word.size());
    return true;
  }

  absl::Status MakeSyntaxError(const char* expected) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the filter needs ", expected,
        IsAtEnd() ? " at its end" : " at " + QuoteExcerpt({remaining_.data(), remaining_.size()})));
  }

  absl::string_view remaining_;
  // Whether the comparison being read has an unquoted null.
  bool has_null_ = false;
};

}  // namespace

absl::StatusOr<v1::Filter> ParseFilter(std::string_view text) {
  constexpr size_t kMaxBytes = 1 << 20;
  if (text.size() > kMaxBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the filter has ", text.size(), " bytes, and the limit is ", kMaxBytes));
  }
  v1::Filter filter;
  RETURN_IF_ERROR(FilterParser(text).ParseAll(filter));
  return filter;
}

}  // namespace fieldstone
