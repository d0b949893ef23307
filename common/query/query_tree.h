#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "common/base/limits.h"
#include "common/scoring/query_terms.h"

namespace fieldstone {

// How a clause takes part in its parent boolean node, as in Lucene's BooleanClause.Occur.
enum class Occur : uint8_t { kShould, kMust, kMustNot };

// One node of a QueryTree.
struct QueryNode {
  // A new type needs a rule in query_parser.cc and a case in query_compiler.cc.
  enum class Type : uint8_t {
    // Combines its children by their `occur`.
    kBoolean,
    // Matches its children, all of type kTerm, at consecutive positions of `field`.
    kPhrase,
    // Matches `term` or one of its synonyms in `field`.
    kTerm,
    // Like kTerm, and also matches the words that begin with `prefix`.
    kPrefix,
  };

  // A byte range of the tree's text buffer; see QueryTree::GetText().
  struct Text {
    uint32_t offset = 0;
    uint32_t size = 0;
  };

  bool has_term() const { return type == Type::kTerm || type == Type::kPrefix; }

  Type type = Type::kBoolean;
  Occur occur = Occur::kShould;
  bool is_stop_word = false;
  int field = kAnyField;
  // Analyzed, like the terms of the index.
  Text term;
  // Case-folded, but not stemmed.
  Text prefix;
  // The CJK bigram that this term forms with its previous sibling; empty if there is none.
  Text bigram;
};

// The syntax tree of a query, after text analysis. QueryParser builds it, and QueryCompiler
// flattens it into a CompiledQuery. The nodes are stored in pre-order in one inlined array, and
// their text in another, so a short query needs no heap allocation. Not thread-safe.
class QueryTree {
 public:
  // An index into the pre-order array. It stays valid while nodes are appended.
  using NodeId = uint32_t;
  // A boolean node, and the parent of every node that is added outside a group.
  static constexpr NodeId kRoot = 0;

  // The ids of one node's children, for a range-based for loop.
  class ChildRange {
   public:
    ChildRange(const QueryTree& tree, NodeId parent)
        : tree_(tree), current_(parent + 1), end_(tree.GetSubtreeEnd(parent)) {}

    ChildRange begin() const { return *this; }
    NodeId end() const { return end_; }
    bool operator==(NodeId id) const { return current_ == id; }
    NodeId operator*() const { return current_; }
    void operator++() { current_ = tree_.GetSubtreeEnd(current_); }

   private:
    const QueryTree& tree_;
    NodeId current_;
    NodeId end_;
  };

  QueryTree() { entries_.emplace_back(); }

  // Appends a kBoolean or kPhrase node. The nodes appended until EndGroup() are its descendants.
  NodeId BeginGroup(QueryNode::Type type, Occur occur, int field = kAnyField) {
    return Append({.type = type, .occur = occur, .field = field});
  }
  // Closes the innermost open group, `group`, and removes it if it has no children.
  void EndGroup(NodeId group) {
    entries_[group].subtree_end = node_count();
    if (group + 1 == node_count()) entries_.pop_back();
  }

  // Appends a kTerm node. Beyond kMaxQueryTerms it only increments term_count(), which bounds the
  // tree's size and lets the compiler report the actual count.
  void AddTerm(Occur occur, int field, std::string_view term, bool is_stop_word = false,
               std::string_view bigram = {}) {
    if (++term_count_ > kMaxQueryTerms) return;
    Append({.type = QueryNode::Type::kTerm,
            .occur = occur,
            .is_stop_word = is_stop_word,
            .field = field,
            .term = AddText(term),
            .bigram = AddText(bigram)});
  }

  // Copies `text` into the tree's text buffer.
  QueryNode::Text AddText(std::string_view text) {
    if (text.empty()) return {};
    const auto size = static_cast<uint32_t>(text.size());
    if (size <= kInlineTextBytes - inline_text_size_) {
      std::memcpy(inline_text_.data() + inline_text_size_, text.data(), size);
      return {std::exchange(inline_text_size_, inline_text_size_ + size), size};
    }
    const auto offset = static_cast<uint32_t>(kInlineTextBytes + overflow_text_.size());
    overflow_text_.append(text);
    return {offset, size};
  }

  // The returned views and references are valid until the next node or text is added.
  std::string_view GetText(QueryNode::Text text) const {
    if (text.offset < kInlineTextBytes) return {inline_text_.data() + text.offset, text.size};
    return {overflow_text_.data() + (text.offset - kInlineTextBytes), text.size};
  }
  const QueryNode& node(NodeId id) const { return entries_[id].node; }
  QueryNode& mutable_node(NodeId id) { return entries_[id].node; }

  // `id` must not be an open group.
  ChildRange children(NodeId id) const { return {*this, id}; }
  NodeId node_count() const { return static_cast<NodeId>(entries_.size()); }
  // The number of AddTerm() calls.
  size_t term_count() const { return term_count_; }

 private:
  static constexpr uint32_t kInlineTextBytes = 256;

  struct Entry {
    QueryNode node;
    // The id after the node's last descendant. Unused for the root.
    NodeId subtree_end = 0;
  };

  NodeId Append(const QueryNode& node) {
    const NodeId id = node_count();
    entries_.push_back({node, id + 1});
    return id;
  }
  NodeId GetSubtreeEnd(NodeId id) const {
    return id == kRoot ? node_count() : entries_[id].subtree_end;
  }

  absl::InlinedVector<Entry, 32> entries_;
  // Text offsets from kInlineTextBytes up refer to `overflow_text_`.
  std::array<char, kInlineTextBytes> inline_text_{};
  uint32_t inline_text_size_ = 0;
  std::string overflow_text_;
  size_t term_count_ = 0;
};

}  // namespace fieldstone
