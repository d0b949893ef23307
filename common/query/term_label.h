#pragma once

#include <string>

#include "common/query/compiled_query.h"

namespace fieldstone {

// Returns the display form of `query.terms[term]`: the indexed text, or for a prefix the prefix
// followed by "*".
inline std::string FormatTerm(const CompiledQuery& query, int term) {
  for (const TermUnion& term_union : query.unions) {
    if (term_union.term != term) continue;
    return term_union.prefix.empty() ? query.terms[term_union.members.front()]
                                     : term_union.prefix + "*";
  }
  return query.terms[term];
}

}  // namespace fieldstone
