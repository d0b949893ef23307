#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace fieldstone::static_search {

// Compresses the concatenation of `parts` in zlib format (RFC 1950), which browsers can inflate and
// verify. Each part starts a new block, so it gets its own Huffman codes.
std::string Deflate(std::initializer_list<std::string_view> parts);

}  // namespace fieldstone::static_search
