// Gives a fuzz target to libFuzzer. If FIELDSTONE_FUZZ_CORPUS names a directory, the target's seeds
// are written there first.

#include <cstdint>
#include <filesystem>
#include <fstream>

#include "tests/fuzz/fuzz_target.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* const corpus_directory = std::getenv("FIELDSTONE_FUZZ_CORPUS");
  if (corpus_directory == nullptr) return 0;
  int number = 0;
  for (const std::string& seed : fieldstone::fuzz::MakeSeeds()) {
    const std::string name = "seed-" + std::to_string(number++);
    std::ofstream(std::filesystem::path(corpus_directory) / name, std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fieldstone::fuzz::Run({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
