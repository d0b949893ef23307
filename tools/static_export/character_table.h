#pragma once

#include <string>

namespace fieldstone::static_search {

// Returns the analyzer's properties of every Unicode character, as the JSON that
// web/engine/characters.js reads. A browser's own tables have another Unicode version, and lack
// case folding.
//
//   kinds, lengths  run-length encoded from code point 0: a letter for each run's character kind,
//                   in upper case for combining characters, and the run's length
//   gaps, folded    the characters that folding changes: each one's distance from the previous one,
//                   and its folded form
std::string BuildCharacterTable();

}  // namespace fieldstone::static_search
