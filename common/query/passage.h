#pragma once

#include <cstddef>
#include <string_view>

#include "common/text/word.h"

namespace fieldstone {

// Returns a range of `text` of at most `max_length` code points that lies within `bounds` and
// contains `core`. It begins at a sentence boundary if possible and otherwise at a word, and ends
// at the end of a word. A `core` that is too long is truncated between grapheme clusters. `core`
// and `bounds` must be aligned to grapheme clusters.
ByteRange SelectPassage(std::string_view text, ByteRange core, ByteRange bounds, size_t max_length);

}  // namespace fieldstone
