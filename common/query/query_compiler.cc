#include "common/query/query_compiler.h"

#include <algorithm>
#include <bitset>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"

namespace fieldstone {
namespace {

// This many terms are found by linear search, so that a short query builds no hash table.
constexpr int kLinearSearchTermCount = 16;
// Begins the text of a union term. No word contains it.
constexpr char kUnionTermPrefix[] = "\1";

// Returns the effect on the whole query of a `child` clause inside a nested boolean node whose own
// effect is `parent`, or nullopt if a flat query cannot express it.
std::optional<Occur> FlattenOccur(Occur parent, Occur child) {
  const Occur expected = parent == Occur::kMust ? Occur::kMust : Occur::kShould;
  return child == expected ? std::optional(parent) : std::nullopt;
}

absl::Status MakeUnsupportedNodeError(QueryTree::NodeId id, const char* description) {
  return absl::UnimplementedError(
      absl::StrCat("query node ", id, " is ", description, ", which cannot be compiled"));
}

}  // namespace

absl::Status QueryCompiler::Compile() {
  RETURN_IF_ERROR(CompileBoolean(QueryTree::kRoot, Occur::kShould));
  RETURN_IF_ERROR(CheckTermCount());
  AddScoringClauses();
  return absl::OkStatus();
}

int QueryCompiler::FindTermOfNode(NodeId id) const {
  const auto word = std::ranges::lower_bound(words_, id, {}, &Word::id);
  return word != words_.end() && word->id == id ? word->clause.term : -1;
}

absl::Status QueryCompiler::CompileBoolean(NodeId id, Occur occur) {
  // The children's own terms are numbered before the terms of their expansions.
  PerTerm<int> terms;
  for (const NodeId child : tree_.children(id)) {
    const QueryNode& node = tree_.node(child);
    if (node.has_term()) terms.push_back(InternTerm(tree_.GetText(node.term)));
  }
  size_t term_index = 0;
  for (const NodeId child : tree_.children(id)) {
    const QueryNode& node = tree_.node(child);
    const std::optional<Occur> child_occur =
        id == QueryTree::kRoot ? node.occur : FlattenOccur(occur, node.occur);
    if (!child_occur)
      return MakeUnsupportedNodeError(child,
                                      "a nested clause whose occur conflicts with its parent's");
    switch (node.type) {
      case QueryNode::Type::kBoolean:
        RETURN_IF_ERROR(CompileBoolean(child, *child_occur));
        break;
      case QueryNode::Type::kPhrase:
        RETURN_IF_ERROR(CompilePhrase(child, *child_occur));
        break;
      case QueryNode::Type::kTerm:
      case QueryNode::Type::kPrefix:
        CompileTerm(child, node, terms[term_index++], *child_occur);
        break;
    }
  }
  return absl::OkStatus();
}

// A union has no positions, so the terms of a phrase are not expanded.
absl::Status QueryCompiler::CompilePhrase(NodeId id, Occur occur) {
  if (occur == Occur::kShould) return MakeUnsupportedNodeError(id, "an optional phrase");
  CompiledQuery::Phrase phrase{.field = tree_.node(id).field};
  for (const NodeId child : tree_.children(id)) {
    const QueryNode& node = tree_.node(child);
    if (node.type != QueryNode::Type::kTerm)
      return MakeUnsupportedNodeError(child, "a child of a phrase but not a term");
    const int term = phrase.terms.emplace_back(InternTerm(tree_.GetText(node.term)));
    if (occur == Occur::kMust)
      words_.push_back({&node, child, {term, phrase.field}, term, /*is_required=*/true});
  }
  AddToFilter(std::move(phrase), occur);
  return absl::OkStatus();
}

inline void QueryCompiler::CompileTerm(NodeId id, const QueryNode& node, int term, Occur occur) {
  const bool may_expand = options_.synonyms != nullptr || node.type == QueryNode::Type::kPrefix;
  const int expanded = may_expand ? ExpandTerm(term, tree_.GetText(node.prefix)) : term;
  if (occur != Occur::kMustNot)
    words_.push_back(
        {&node, id, {expanded, node.field}, term, /*is_required=*/occur == Occur::kMust});
  if (occur != Occur::kShould) AddToFilter({{expanded}, node.field}, occur);
}

void QueryCompiler::AddToFilter(CompiledQuery::Phrase phrase, Occur occur) {
  (occur == Occur::kMust ? query_.required : query_.excluded).push_back(std::move(phrase));
}

int QueryCompiler::ExpandTerm(int term, std::string_view prefix) {
  const std::span<const std::string> synonyms = options_.synonyms != nullptr
                                                    ? options_.synonyms->Lookup(query_.terms[term])
                                                    : std::span<const std::string>();
  if (synonyms.empty() && prefix.empty()) return term;
  if (query_.terms.size() > kMaxQueryTerms) return term;  // CheckTermCount() will fail.

  const size_t previous_count = query_.terms.size();
  const int union_term = InternTerm(
      absl::StrCat(kUnionTermPrefix, std::string(prefix), " ",
                   synonyms.empty() ? query_.terms[term] : absl::StrJoin(synonyms, " ")));
  if (query_.terms.size() == previous_count) return union_term;
  TermUnion term_union{.term = union_term, .members = {term}, .prefix = std::string(prefix)};
  for (const std::string& synonym : synonyms) {
    if (const int member = InternTerm(synonym); member != term)
      term_union.members.push_back(member);
  }
  query_.unions.push_back(std::move(term_union));
  return union_term;
}

int QueryCompiler::InternTerm(std::string_view text) {
  const int count = static_cast<int>(query_.terms.size());
  for (int term = 0; term < std::min(count, kLinearSearchTermCount); ++term) {
    if (query_.terms[term] == text) return term;
  }
  if (count >= kLinearSearchTermCount) {
    const auto [entry, inserted] = term_indexes_.try_emplace(std::string(text), count);
    if (!inserted) return entry->second;
  }
  query_.terms.emplace_back(text);
  return count;
}

absl::Status QueryCompiler::CheckTermCount() const {
  const size_t count = std::max(tree_.term_count(), query_.terms.size());
  if (count <= kMaxQueryTerms) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the query has ", count, query_.unions.empty() ? " words" : " words with their synonyms",
      ": shorten it to at most ", kMaxQueryTerms));
}

void QueryCompiler::AddScoringClauses() {
  clause_count_ = tree_.term_count();
  const bool only_stop_words =
      std::ranges::all_of(words_, [](const Word& word) { return word.node->is_stop_word; });
  const bool keep_optional_stop_words = only_stop_words && query_.required.empty();
  std::bitset<kMaxQueryTerms> is_title_term;
  for (const auto& [word_node, id, clause, unexpanded_term, is_required] : words_) {
    const QueryNode& node = *word_node;
    const bool is_prefix = node.type == QueryNode::Type::kPrefix;
    query_.exact_title.push_back(unexpanded_term);
    const bool is_dropped = node.is_stop_word && !is_required && !keep_optional_stop_words;
    // The prefix "the" may complete to "theory", so it scores, but it is never required.
    if (!is_dropped || is_prefix) query_.scored.push_back(clause);
    if (is_dropped) continue;
    // An extra clause ranks the exact word above its completions.
    if (is_prefix && ++clause_count_ <= kMaxQueryTerms)
      query_.scored.push_back({unexpanded_term, clause.field});
    if (!is_required && options_.require_all_words) {
      query_.required.push_back({{clause.term}, clause.field});
    } else if (!is_required && options_.list_optional_clauses &&
               std::ranges::count(query_.optional_clauses, clause) == 0) {
      query_.optional_clauses.push_back(clause);
    }

    const bool searches_title = clause.field == kAnyField || clause.field == schema_.title_field();
    if (searches_title && (!node.is_stop_word || only_stop_words) && !is_title_term[clause.term]) {
      is_title_term[clause.term] = true;
      query_.title_terms.push_back(clause.term);
    }
  }
  query_.title_terms_are_stop_words = only_stop_words && !query_.title_terms.empty();
  AddBigramClauses(keep_optional_stop_words);
}

// Bigrams are added only while the query stays within kMaxQueryTerms.
void QueryCompiler::AddBigramClauses(bool keep_stop_words) {
  for (const Word& word : words_) {
    const QueryNode& node = *word.node;
    if (word.is_required || node.bigram.size == 0) continue;
    if (!keep_stop_words && node.is_stop_word && tree_.node(word.id - 1).is_stop_word) continue;
    if (++clause_count_ > kMaxQueryTerms || query_.terms.size() == kMaxQueryTerms) return;
    query_.scored.push_back({InternTerm(tree_.GetText(node.bigram)), node.field});
  }
}

}  // namespace fieldstone
