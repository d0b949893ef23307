#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/query/query_lexer.h"
#include "common/query/query_tree.h"
#include "common/schema/schema.h"
#include "common/text/query_analyzer.h"

namespace fieldstone {
namespace v1 {
class Clause;
}

enum class QuerySyntax : uint8_t {
  kOperators,  // +word, -word, "a phrase" and field:word.
  kPlain,      // No operators.
};

// The location in the query text of a word that is neither excluded nor a stop word.
struct SourceToken {
  QueryTree::NodeId node;
  // Case-folded, but not stemmed.
  std::string word;
  // Byte offsets into the query text.
  size_t begin;
  size_t end;
};

// Parses and analyzes query text and structured clauses into a QueryTree. Each run of plain text,
// operator or structured clause becomes one child of the root: a phrase node, or a boolean node
// with one child per word. Must be used on the thread that constructed it.
class QueryParser {
 public:
  // `schema` and `tree` must outlive the parser.
  QueryParser(const Schema& schema, QueryTree& tree)
      : schema_(schema), analyzer_(schema.language()), tree_(tree) {}

  // Adds `text` to the tree. With `last_word_is_prefix`, a word at the very end of `text` becomes a
  // prefix node, unless it is excluded or in a phrase. Appends to `tokens` unless that is null. No
  // text is a syntax error; returns INVALID_ARGUMENT only if `text` exceeds kMaxQueryBytes.
  absl::Status ParseText(std::string_view text, QuerySyntax syntax,
                         bool last_word_is_prefix = false,
                         std::vector<SourceToken>* tokens = nullptr);

  // Adds a structured clause, whose text has no operators. Returns INVALID_ARGUMENT for an unknown
  // field or presence.
  absl::Status ParseClause(const v1::Clause& clause);

 private:
  struct FragmentOptions {
    // Whether an unquoted must or must_not fragment of several words, such as +steel-frame, is a
    // phrase. Otherwise each word is required or excluded separately.
    bool auto_phrase = false;
    bool last_word_is_prefix = false;
  };

  // Adds one group node, whose children are the words of `fragment`, unless there are no words.
  void AddFragment(const QueryFragment& fragment, FragmentOptions options);

  const Schema& schema_;
  QueryAnalyzer analyzer_;
  QueryTree& tree_;
};

// Returns the index of the text field `name`, or INVALID_ARGUMENT with a list of the text fields.
absl::StatusOr<int> ResolveTextField(const Schema& schema, const std::string& name);

}  // namespace fieldstone
