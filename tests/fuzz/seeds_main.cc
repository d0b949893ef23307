// Runs a fuzz target on its seeds, without libFuzzer.

#include "tests/fuzz/fuzz_target.h"

int main() {
  for (const std::string& seed : fieldstone::fuzz::MakeSeeds()) fieldstone::fuzz::Run(seed);
}
