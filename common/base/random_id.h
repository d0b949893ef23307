#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"

namespace fieldstone {

// Returns 64 bits from the system's random source, as a unique id. Never 0.
inline uint64_t GenerateRandomId() {
  // The constructor executes CPUID, which is slow in a virtual machine.
  thread_local std::random_device source;
  return std::uniform_int_distribution<uint64_t>(1)(source);
}

// Returns 128 random bits as 32 hexadecimal digits.
inline std::string GenerateRandomName() {
  return absl::StrCat(absl::Hex(GenerateRandomId(), absl::kZeroPad16),
                      absl::Hex(GenerateRandomId(), absl::kZeroPad16));
}

}  // namespace fieldstone
