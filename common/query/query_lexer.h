#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/query/query_tree.h"
#include "common/schema/schema.h"

namespace fieldstone {

// Returns the byte size of the double quotation mark, of any language, at the start of `text`, or 0
// if there is none.
size_t GetQuoteSize(std::string_view text);

// A substring of the query text whose words share the same operators.
struct QueryFragment {
  std::string_view text;
  Occur occur = Occur::kShould;
  int field = kAnyField;
  bool quoted = false;
};

// Splits query text at its operators. Anything that is not a complete operator is plain text. Not
// thread-safe.
class QueryLexer {
 public:
  // `text` and `schema` must outlive the lexer.
  QueryLexer(std::string_view text, const Schema& schema) : remaining_(text), schema_(schema) {}

  // Returns the next fragment, which may be empty, or nullopt at the end of the text.
  std::optional<QueryFragment> Next();

 private:
  // If `text` begins with an operator, removes it and its operand and returns them.
  std::optional<QueryFragment> ConsumeOperator(std::string_view& text) const;
  int ConsumeFieldPrefix(std::string_view& text) const;

  std::string_view remaining_;
  const Schema& schema_;
  bool at_start_ = true;
  std::optional<QueryFragment> pending_;  // The operator after the last plain text returned.
};

}  // namespace fieldstone
