#pragma once

#include <cstdint>
#include <string_view>

namespace fieldstone {

// Returns the XXH3-64 of `bytes`. Document routing and stored dictionaries require the same result
// on every machine and in every release.
uint64_t StableHash(std::string_view bytes);

}  // namespace fieldstone
