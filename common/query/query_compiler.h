#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "common/query/compiled_query.h"
#include "common/query/query_tree.h"
#include "common/query/synonyms.h"
#include "common/schema/schema.h"

namespace fieldstone {

// Flattens one QueryTree into the CompiledQuery that shards evaluate. It numbers the terms, expands
// synonyms and prefixes into unions, and applies the rules that depend on the whole query: stop
// word removal, the title terms and CJK bigrams. Not thread-safe.
class QueryCompiler {
 public:
  struct Options {
    // May be null.
    const Synonyms* synonyms = nullptr;
    // Whether should clauses are required.
    bool require_all_words = false;
    // Whether to fill in CompiledQuery::optional_clauses.
    bool list_optional_clauses = false;
  };

  // `query` must be empty. `tree`, `schema` and `query` must outlive the compiler.
  QueryCompiler(const QueryTree& tree, const Schema& schema, const Options& options,
                CompiledQuery& query)
      : tree_(tree), schema_(schema), options_(options), query_(query) {}

  // Fills in `query`; call it once. Returns INVALID_ARGUMENT if there are more than kMaxQueryTerms
  // words or distinct terms, and UNIMPLEMENTED for a tree that has no flat form, such as a required
  // disjunction. QueryParser builds no such tree.
  absl::Status Compile();

  // Returns the term, possibly a union, that the term or prefix node `id` was compiled to, or -1 if
  // the node is excluded. Call it after Compile() has succeeded.
  int FindTermOfNode(QueryTree::NodeId id) const;

 private:
  using NodeId = QueryTree::NodeId;

  // A term or prefix node that is not excluded.
  struct Word {
    // Points into the tree.
    const QueryNode* node;
    NodeId id;
    // Its term is a union if the word has synonyms or is a prefix.
    CompiledQuery::Clause clause;
    int unexpanded_term;
    bool is_required;
  };

  // In each of these, `occur` is the node's effect on the whole query.
  absl::Status CompileBoolean(NodeId id, Occur occur);
  absl::Status CompilePhrase(NodeId id, Occur occur);
  void CompileTerm(NodeId id, const QueryNode& node, int term, Occur occur);

  void AddToFilter(CompiledQuery::Phrase phrase, Occur occur);
  // Returns the union of `term`, its synonyms and the words that begin with `prefix`, or `term`
  // itself if it has no synonyms and `prefix` is empty.
  int ExpandTerm(int term, std::string_view prefix);
  // Returns the index of `text` in CompiledQuery::terms, and appends it if it is new.
  int InternTerm(std::string_view text);
  absl::Status CheckTermCount() const;
  void AddScoringClauses();
  void AddBigramClauses(bool keep_stop_words);

  const QueryTree& tree_;
  const Schema& schema_;
  const Options options_;
  CompiledQuery& query_;
  PerTerm<Word> words_;
  // The tree's words plus the scoring clauses derived from them, which share kMaxQueryTerms.
  size_t clause_count_ = 0;
  // Covers only the terms that InternTerm() does not find by linear search.
  absl::flat_hash_map<std::string, int> term_indexes_;
};

}  // namespace fieldstone
