#include "shard/server/shard_metrics.h"

#include <filesystem>
#include <system_error>
#include <utility>

namespace fieldstone::shard {

using telemetry::Scrape;

telemetry::Reporter ReportDiskMetrics(std::string directory) {
  return telemetry::Reporter([directory = std::move(directory)](Scrape& scrape) {
    std::error_code error;
    const std::filesystem::space_info disk = std::filesystem::space(directory, error);
    if (error) return;
    scrape.Gauge("fieldstone_disk_free_bytes", "Free space on the data directory's disk.",
                 static_cast<double>(disk.available));
    scrape.Gauge("fieldstone_disk_size_bytes", "The size of the data directory's disk.",
                 static_cast<double>(disk.capacity));
  });
}

telemetry::Reporter ReportShardMetrics(const ShardHost& host) {
  return telemetry::Reporter([&host](Scrape& scrape) {
    const v1::GetShardStatsResponse stats = host.GetShardStats();
    double documents = 0;
    double segments = 0;
    for (const v1::CollectionSize& size : stats.collections()) {
      documents += static_cast<double>(size.documents());
      segments += size.segments();
    }
    scrape.Gauge("fieldstone_store_documents", "Searchable documents in this directory.",
                 documents);
    scrape.Gauge("fieldstone_store_segments", "Segments in this directory.", segments);
    scrape.Gauge("fieldstone_store_disk_bytes", "The size of this directory.",
                 static_cast<double>(stats.disk_bytes()));
    scrape.Gauge("fieldstone_store_writable", "Whether this directory takes writes.",
                 stats.write_error().empty() ? 1 : 0);
    if (!stats.has_replica_state()) return;
    const v1::ReplicaState& replica_state = stats.replica_state();
    scrape.Gauge("fieldstone_log_readable", "Whether this replica can follow its log.",
                 replica_state.error().empty() ? 1 : 0);
    scrape.Gauge("fieldstone_log_lag_records", "Offsets of its log that it has yet to read.",
                 static_cast<double>(replica_state.log_end() - replica_state.position()));
  });
}

}  // namespace fieldstone::shard
