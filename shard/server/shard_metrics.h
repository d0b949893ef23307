#pragma once

#include <string>

#include "common/telemetry/metrics.h"
#include "shard/server/shard_host.h"

// Each function exports metrics for the lifetime of its result, which its arguments must outlive.
namespace fieldstone::shard {

// Reports the free and total bytes of the file system that holds `directory`.
telemetry::Reporter ReportDiskMetrics(std::string directory);

// Reports the size of a shard server's shard and, for a replica, its log lag.
telemetry::Reporter ReportShardMetrics(const ShardHost& host);

}  // namespace fieldstone::shard
