#pragma once

#include <string>

#include "absl/container/inlined_vector.h"

// The parts of an analyzed query that scoring depends on. A term is identified by its index in the
// query's list of distinct terms.
namespace fieldstone {

// One element per query term. A short query needs no heap allocation.
template <typename T>
using PerTerm = absl::InlinedVector<T, 8>;

// The field number of a clause that matches in all text fields.
inline constexpr int kAnyField = -1;

// A synthetic term that stands for several, like Lucene's SynonymQuery. Its postings are the union
// of its members' postings, with summed tfs and no positions.
struct TermUnion {
  // The index of the synthetic term, whose text occurs in no document.
  int term;
  // The first member is the word that was typed. Without a `prefix`, the union's df is the maximum
  // of the members' dfs.
  PerTerm<int> members;
  // If not empty, the union also covers the words with this prefix, and has a df of its own.
  std::string prefix;
};

}  // namespace fieldstone
