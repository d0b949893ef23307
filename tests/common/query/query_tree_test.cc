// The shape of the tree that the parser builds, and the compilation of trees built by hand.

#include "common/query/query_tree.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/query/query_compiler.h"
#include "common/query/query_parser.h"
#include "fieldstone/v1/collection.pb.h"
#include "fieldstone/v1/search.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/from_json.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using NodeType = QueryNode::Type;

// Formats a subtree in Lucene's syntax.
std::string FormatSubtree(const QueryTree& tree, QueryTree::NodeId id = QueryTree::kRoot) {
  const QueryNode& node = tree.node(id);
  std::vector<std::string> children;
  for (const QueryTree::NodeId child : tree.children(id)) {
    const Occur occur = node.type == NodeType::kPhrase ? Occur::kShould : tree.node(child).occur;
    const char* const sign = occur == Occur::kMust ? "+" : occur == Occur::kMustNot ? "-" : "";
    children.push_back(sign + FormatSubtree(tree, child));
  }
  const std::string field = node.field == kAnyField ? "" : absl::StrCat("@", node.field);
  switch (node.type) {
    case NodeType::kBoolean:
      return "(" + absl::StrJoin(children, " ") + ")";
    case NodeType::kPhrase:
      return "\"" + absl::StrJoin(children, " ") + "\"";
    case NodeType::kTerm:
      return std::string(tree.GetText(node.term)) + field;
    case NodeType::kPrefix:
      return std::string(tree.GetText(node.prefix)) + "*" + field;
  }
  return "";
}

QueryTree ParseToTree(std::string_view text, bool last_word_is_prefix = false) {
  const Schema schema = Schema::Standard();
  QueryTree tree;
  EXPECT_OK(
      QueryParser(schema, tree).ParseText(text, QuerySyntax::kOperators, last_word_is_prefix));
  return tree;
}

absl::StatusOr<CompiledQuery> CompileTree(const QueryTree& tree,
                                          const QueryCompiler::Options& options = {}) {
  const Schema schema = Schema::Standard();
  CompiledQuery query;
  absl::Status status = QueryCompiler(tree, schema, options, query).Compile();
  if (!status.ok()) return status;
  return query;
}

TEST(QueryTreeTest, EachFragmentIsOneChildOfTheRoot) {
  EXPECT_EQ(FormatSubtree(ParseToTree(R"(red cats +dog -owl "old den" -steel-frame title:fox)")),
            R"(((red cat) +(+dog) -(owl) +"old den" -"steel frame" (fox@0)))");
  EXPECT_EQ(FormatSubtree(ParseToTree(R"(?! "" +?)")), "()");
}

TEST(QueryTreeTest, LastWordIsAPrefixUnlessExcludedOrInAPhrase) {
  EXPECT_EQ(FormatSubtree(ParseToTree("cats running", true)), "((cat running*))");
  EXPECT_EQ(FormatSubtree(ParseToTree("cats running ", true)), "((cat run))");
  EXPECT_EQ(FormatSubtree(ParseToTree("cats -running", true)), "((cat) -(run))");
  EXPECT_EQ(FormatSubtree(ParseToTree("+steel-fra", true)), R"((+"steel fra"))");
}

TEST(QueryTreeTest, StructuredClausesApplyPresenceToEachWord) {
  const Schema schema = Schema::Standard();
  QueryTree tree;
  QueryParser parser(schema, tree);
  for (const char* json : {R"({"text": "red -fox", "presence": "PRESENCE_REQUIRED"})",
                           R"({"text": "old den", "presence": "PRESENCE_EXCLUDED"})",
                           R"({"text": "dry wall", "phrase": true, "field": "title"})"}) {
    ASSERT_OK(parser.ParseClause(FromJson<v1::Clause>(json)));
  }
  EXPECT_EQ(FormatSubtree(tree), R"((+(+red +fox) -(old den) +"dri@0 wall@0"))");
}

TEST(QueryTreeTest, CountsButDoesNotStoreTermsBeyondTheLimit) {
  const QueryTree tree = ParseToTree(Repeat("x ", 2 * kMaxQueryTerms));
  EXPECT_EQ(tree.term_count(), 2 * kMaxQueryTerms);
  EXPECT_EQ(tree.node_count(), kMaxQueryTerms + 2);
  EXPECT_THAT(CompileTree(tree), FailsWith(absl::StatusCode::kInvalidArgument, "2048 words"));
}

TEST(QueryCompilerTest, FlattensNestedBooleans) {
  QueryTree tree;
  tree.AddTerm(Occur::kShould, kAnyField, "a");
  const QueryTree::NodeId outer = tree.BeginGroup(NodeType::kBoolean, Occur::kMust);
  tree.AddTerm(Occur::kMust, 0, "b");
  const QueryTree::NodeId inner = tree.BeginGroup(NodeType::kBoolean, Occur::kMust);
  tree.AddTerm(Occur::kMust, kAnyField, "c");
  tree.EndGroup(inner);
  tree.EndGroup(outer);
  const QueryTree::NodeId negated = tree.BeginGroup(NodeType::kBoolean, Occur::kMustNot);
  tree.AddTerm(Occur::kShould, kAnyField, "d");
  tree.AddTerm(Occur::kShould, kAnyField, "e");
  tree.EndGroup(negated);

  using Clause = CompiledQuery::Clause;
  using Phrase = CompiledQuery::Phrase;
  const CompiledQuery query = ValueOrDie(CompileTree(tree));
  EXPECT_THAT(query.terms, ElementsAre("a", "b", "c", "d", "e"));
  EXPECT_THAT(query.scored, ElementsAre(Clause{0}, Clause{1, 0}, Clause{2}));
  EXPECT_THAT(query.required, ElementsAre(Phrase{{1}, 0}, Phrase{{2}}));
  EXPECT_THAT(query.excluded, ElementsAre(Phrase{{3}}, Phrase{{4}}));
}

TEST(QueryCompilerTest, RejectsTreesWithoutAFlatForm) {
  struct Case {
    NodeType type;
    Occur group_occur;
    Occur child_occur;
  };
  for (const auto& [type, group_occur, child_occur] :
       {Case{NodeType::kBoolean, Occur::kMust, Occur::kShould},
        Case{NodeType::kBoolean, Occur::kShould, Occur::kMust},
        Case{NodeType::kBoolean, Occur::kMustNot, Occur::kMust},
        Case{NodeType::kPhrase, Occur::kShould, Occur::kMust}}) {
    QueryTree tree;
    const QueryTree::NodeId group = tree.BeginGroup(type, group_occur);
    tree.AddTerm(child_occur, kAnyField, "a");
    tree.AddTerm(child_occur, kAnyField, "b");
    tree.EndGroup(group);
    EXPECT_THAT(CompileTree(tree), FailsWith(absl::StatusCode::kUnimplemented, "query node"));
  }
}

TEST(QueryCompilerTest, NumbersAFragmentsTermsBeforeTheirExpansions) {
  const Synonyms synonyms = ValueOrDie(
      Synonyms::FromProto(FromJson<v1::Synonyms>(R"({"groups": [{"words": ["car", "auto"]}]})"),
                          Schema::Standard().language()));
  const CompiledQuery query = ValueOrDie(
      CompileTree(ParseToTree(R"(car red "auto park" fo)", true), {.synonyms = &synonyms}));
  EXPECT_THAT(query.terms,
              ElementsAre("car", "red", "\1 auto car", "auto", "park", "fo", "\1fo fo"));
  std::vector<int> scored_terms;
  for (const CompiledQuery::Clause& clause : query.scored) scored_terms.push_back(clause.term);
  // The phrase is not expanded, and the prefix is followed by its exact word.
  EXPECT_THAT(scored_terms, ElementsAre(2, 1, 3, 4, 6, 5));
  EXPECT_THAT(query.exact_title, ElementsAre(0, 1, 3, 4, 5));
}

TEST(QueryCompilerTest, OptionsRequireOrListShouldClauses) {
  const QueryTree tree = ParseToTree("the red fox red");
  EXPECT_EQ(ValueOrDie(CompileTree(tree, {.require_all_words = true})).required.size(), 3);
  const CompiledQuery query = ValueOrDie(CompileTree(tree, {.list_optional_clauses = true}));
  EXPECT_THAT(query.required, IsEmpty());
  EXPECT_THAT(query.optional_clauses,
              ElementsAre(CompiledQuery::Clause{1}, CompiledQuery::Clause{2}));
}

}  // namespace
}  // namespace fieldstone
