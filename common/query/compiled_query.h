#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "common/scoring/query_terms.h"

namespace fieldstone {

// The flat form of a QueryTree, which shards evaluate: a filter (`required` and `excluded`) plus
// scoring clauses (`scored`). A term is an index into `terms`. Remote shards receive it as
// shard.v1.PlanQuery, so a new member also needs a field there.
struct CompiledQuery {
  // A term in one field, or in all fields.
  struct Clause {
    int term;
    int field = kAnyField;
    bool operator==(const Clause&) const = default;
  };

  // Terms at consecutive positions in one value of one field. A single term is a phrase of length
  // one.
  struct Phrase {
    PerTerm<int> terms;
    int field = kAnyField;
    bool operator==(const Phrase&) const = default;
  };

  // Returns whether matching needs positions.
  bool HasPhrases() const {
    const auto is_phrase = [](const Phrase& phrase) { return phrase.terms.size() > 1; };
    return std::ranges::any_of(required, is_phrase) || std::ranges::any_of(excluded, is_phrase);
  }

  // The distinct terms.
  PerTerm<std::string> terms;

  // In query order, including repeats and the terms of required phrases. Scores are summed in this
  // order, so it determines their rounding. If empty, no document matches.
  PerTerm<Clause> scored;
  std::vector<Phrase> required;
  std::vector<Phrase> excluded;
  std::vector<TermUnion> unions;
  // The distinct optional clauses of `scored`. Filled in only for a search with minimum_match.
  std::vector<Clause> optional_clauses;

  // The distinct terms that a title must contain to get the title bonus.
  PerTerm<int> title_terms;
  // Whether `title_terms` are stop words because the query has no other words. The title's stop
  // words then count too.
  bool title_terms_are_stop_words = false;

  // The term sequence of an exact title match: every word that is not excluded, in query order,
  // including stop words.
  PerTerm<int> exact_title;
};

}  // namespace fieldstone
