#include "shard/segment/kernels/kernel_dispatch.h"

#include <cstdlib>

#include "absl/strings/match.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {
namespace {

const Kernels* SelectKernels() {
  const std::vector<const Kernels*> supported = GetSupportedKernels();
  const char* const requested = std::getenv("FIELDSTONE_SIMD");
  if (requested == nullptr || *requested == '\0') return supported.front();
  for (const Kernels* kernels : supported) {
    if (absl::EqualsIgnoreCase(kernels->name, requested)) return kernels;
  }
  spdlog::warn(
      "FIELDSTONE_SIMD={} is not one of avx512, avx2 and portable that this processor has; using "
      "{}",
      requested, supported.front()->name);
  return supported.front();
}

}  // namespace

std::vector<const Kernels*> GetSupportedKernels() {
  std::vector<const Kernels*> supported;
#ifdef __x86_64__
  // Each test matches the flags that shard/CMakeLists.txt compiles those kernels with.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                    __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
  if (avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vbmi2")) {
    supported.push_back(&kAvx512Kernels);
  }
  if (avx2) supported.push_back(&kAvx2Kernels);
#endif
  supported.push_back(&kPortableKernels);
  return supported;
}

const Kernels& GetDefaultKernels() {
  static const Kernels* const kSelected = SelectKernels();
  return *kSelected;
}

}  // namespace fieldstone::shard
