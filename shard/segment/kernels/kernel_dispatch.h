#pragma once

#include <vector>

#include "shard/segment/kernels/kernels.h"

namespace fieldstone::shard {

// Returns the kernels that this CPU supports, fastest first.
std::vector<const Kernels*> GetSupportedKernels();

// Returns the kernels that the environment variable FIELDSTONE_SIMD names, or else the fastest.
const Kernels& GetDefaultKernels();

}  // namespace fieldstone::shard
