#pragma once

#include <string_view>

namespace fieldstone {

// Returns Snowball's stop words for `language`, unfolded and separated by spaces, or an empty
// string if it has no list.
std::string_view GetSnowballStopWords(std::string_view language);

}  // namespace fieldstone
