#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fieldstone::static_search {

// The precomputed score components of one term in one document.
struct PostingImpact {
  bool operator==(const PostingImpact&) const = default;

  double impact;
  // The divisor of the title bonus, with and without stop words. Each is 0 if the term earns no
  // bonus.
  uint32_t title_terms = 0;
  uint32_t title_content_terms = 0;
};

// A scored posting list: a term's score is weight * impact. An export numbers its documents in the
// order of their ids, and `documents` is ascending.
struct ImpactList {
  bool empty() const { return documents.empty(); }

  double weight = 0;
  std::vector<uint32_t> documents;
  std::vector<PostingImpact> impacts;
};

// Everything that the browser module can look up under one key. Any part may be empty.
struct DictionaryEntry {
  std::string key;
  // The postings of the key as a term.
  ImpactList list;
  // The key whose `list` has the term together with its synonyms.
  std::string synonyms;
  // The postings of the key as a prefix: its own list, or another key whose `list` is equal.
  ImpactList completions;
  std::string completes_as;
  // The documents whose whole title is the key.
  std::vector<uint32_t> exact_title_documents;
};

}  // namespace fieldstone::static_search
