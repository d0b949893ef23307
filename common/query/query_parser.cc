#include "common/query/query_parser.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/excerpt.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/text/word_locator.h"
#include "fieldstone/v1/search.pb.h"

namespace fieldstone {
namespace {

// Returns whether `text` ends with a word, or with punctuation that can continue one, as in "4.",
// "don'" and "c+".
bool EndsInWord(std::string_view text, const Language& language) {
  size_t end = 0;
  LocateWords(text, language, [&end](const LocatedWord& word) { end = word.end; });
  const std::string_view rest = text.substr(end);
  return end > 0 && (rest.empty() || rest == "." || rest == "'" || rest == "’" || rest == "+");
}

}  // namespace

absl::Status QueryParser::ParseText(std::string_view text, QuerySyntax syntax,
                                    bool last_word_is_prefix, std::vector<SourceToken>* tokens) {
  if (text.size() > kMaxQueryBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the query has ", text.size(), " bytes: shorten it to at most ", kMaxQueryBytes));
  }
  const auto add_fragment = [&](const QueryFragment& fragment) {
    if (fragment.text.empty()) return;
    const size_t offset = fragment.text.data() - text.data();
    const QueryTree::NodeId first_word = tree_.node_count() + 1;  // After the group node.
    const bool ends_in_prefix = last_word_is_prefix &&
                                offset + fragment.text.size() == text.size() &&
                                EndsInWord(fragment.text, schema_.language());
    AddFragment(fragment, {.auto_phrase = true, .last_word_is_prefix = ends_in_prefix});
    if (tokens == nullptr || fragment.occur == Occur::kMustNot) return;
    LocateWords(fragment.text, schema_.language(), [&](const LocatedWord& word) {
      const QueryTree::NodeId node = first_word + word.position;
      if (word.stop_word || node >= tree_.node_count()) return;
      tokens->push_back({node, std::string(word.word), offset + word.begin, offset + word.end});
    });
  };
  if (syntax == QuerySyntax::kPlain) {
    add_fragment({.text = text});
  } else {
    QueryLexer lexer(text, schema_);
    while (const std::optional<QueryFragment> fragment = lexer.Next()) add_fragment(*fragment);
  }
  return absl::OkStatus();
}

absl::Status QueryParser::ParseClause(const v1::Clause& clause) {
  QueryFragment fragment{.text = clause.text(), .quoted = clause.phrase()};
  if (!clause.field().empty()) {
    ASSIGN_OR_RETURN(fragment.field, ResolveTextField(schema_, clause.field()));
  }
  if (!v1::Presence_IsValid(clause.presence())) {
    return absl::InvalidArgumentError(
        absl::StrCat("a clause has the unknown presence ", clause.presence()));
  }
  if (clause.presence() == v1::PRESENCE_EXCLUDED) {
    fragment.occur = Occur::kMustNot;
  } else if (clause.presence() == v1::PRESENCE_REQUIRED || clause.phrase()) {
    fragment.occur = Occur::kMust;
  }
  AddFragment(fragment, {});
  return absl::OkStatus();
}

void QueryParser::AddFragment(const QueryFragment& fragment, FragmentOptions options) {
  const QueryTree::NodeId group =
      tree_.BeginGroup(QueryNode::Type::kBoolean, fragment.occur, fragment.field);
  // Excluding each word is excluding their disjunction.
  const Occur word_occur = fragment.occur == Occur::kMust ? Occur::kMust : Occur::kShould;
  const bool allows_prefix = options.last_word_is_prefix && fragment.occur != Occur::kMustNot;
  std::string last_word;
  analyzer_.Analyze(fragment.text, [&](const QueryAnalyzer::Term& word) {
    tree_.AddTerm(word_occur, fragment.field, word.text, word.stop_word, word.bigram);
    if (allows_prefix) last_word = word.word;
  });
  const QueryTree::NodeId word_count = tree_.node_count() - group - 1;
  const bool is_phrase = fragment.occur != Occur::kShould &&
                         (fragment.quoted || (options.auto_phrase && word_count > 1));
  if (is_phrase) {
    tree_.mutable_node(group).type = QueryNode::Type::kPhrase;
  } else if (word_count > 0 && !last_word.empty()) {
    const QueryNode::Text prefix = tree_.AddText(last_word);
    QueryNode& last = tree_.mutable_node(group + word_count);
    last.type = QueryNode::Type::kPrefix;
    last.prefix = prefix;
  }
  tree_.EndGroup(group);
}

absl::StatusOr<int> ResolveTextField(const Schema& schema, const std::string& name) {
  if (const std::optional<int> field = schema.FindField(name)) return *field;
  return absl::InvalidArgumentError(absl::StrCat(QuoteExcerpt(name),
                                                 " is not a text field: the collection's are ",
                                                 absl::StrJoin(schema.fields(), ", ")));
}

}  // namespace fieldstone
