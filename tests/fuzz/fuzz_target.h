#pragma once

#include <cstdlib>
#include <iostream>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

// A fuzz target is one file that defines MakeSeeds() and Run().
namespace fieldstone::fuzz {

// Returns the seed corpus, which includes every input that once failed.
std::vector<std::string> MakeSeeds();

// Must return, whatever the input.
void Run(std::string_view input);

inline void Require(bool condition,
                    std::source_location location = std::source_location::current()) {
  if (condition) return;
  std::cerr << location.file_name() << ":" << location.line() << ": requirement failed\n";
  std::abort();
}

// Removes the first byte of `input` and returns it, or returns 0.
inline unsigned ConsumeByte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte;
}

}  // namespace fieldstone::fuzz
