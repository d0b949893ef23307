#pragma once

#include <chrono>

namespace fieldstone {

// A replica reports that it is lagging unless its searches see every write that was acknowledged
// longer ago than this. A broker that has waited this long after a write therefore needs no
// confirmation from the replica.
inline constexpr std::chrono::milliseconds kMaxReplicaLag{3000};

}  // namespace fieldstone
