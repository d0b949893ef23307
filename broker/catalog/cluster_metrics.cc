#include "broker/catalog/cluster_metrics.h"

#include <chrono>
#include <string>
#include <utility>

#include "broker/catalog/status_report.h"

namespace fieldstone::broker {
namespace {

using telemetry::Labels;
using telemetry::Scrape;

void ReportShards(const v1::GetStatusResponse& status, Scrape& scrape) {
  const auto up =
      scrape.AddGaugeFamily("fieldstone_shard_up", "Whether a shard answers this broker.");
  const auto writable =
      scrape.AddGaugeFamily("fieldstone_shard_writable", "Whether a shard takes writes.");
  const auto documents =
      scrape.AddGaugeFamily("fieldstone_shard_documents", "Searchable documents.");
  const auto segments =
      scrape.AddGaugeFamily("fieldstone_shard_segments", "Segments of its indexes.");
  const auto disk =
      scrape.AddGaugeFamily("fieldstone_shard_disk_bytes", "The size of its data directory.");
  for (int number = 0; number < status.shards_size(); ++number) {
    const v1::ShardStatus& shard = status.shards(number);
    const Labels labels = {{"shard", std::to_string(number)}};
    up(shard.error().empty() ? 1 : 0, labels);
    if (!shard.error().empty()) continue;
    writable(shard.write_error().empty() ? 1 : 0, labels);
    documents(shard.documents(), labels);
    segments(shard.segments(), labels);
    disk(shard.disk_bytes(), labels);
  }
}

void ReportReplicas(const v1::GetStatusResponse& status, Scrape& scrape) {
  const auto health =
      scrape.AddGaugeFamily("fieldstone_replica_health", "1 for the state that it is in.");
  const auto writer =
      scrape.AddGaugeFamily("fieldstone_replica_writer", "Whether writes go through it.");
  const auto seconds = scrape.AddGaugeFamily(
      "fieldstone_replica_lag_seconds", "It serves every write acknowledged longer ago than this.");
  const auto records = scrape.AddGaugeFamily("fieldstone_replica_lag_records",
                                             "Offsets of its log that it has yet to read.");
  for (int number = 0; number < status.shards_size(); ++number) {
    for (const v1::ReplicaStatus& replica : status.shards(number).replicas()) {
      Labels labels = {{"shard", std::to_string(number)}, {"replica", replica.address()}};
      writer(replica.writer() ? 1 : 0, labels);
      if (replica.has_lag_seconds()) seconds(replica.lag_seconds(), labels);
      if (replica.has_lag_records()) records(replica.lag_records(), labels);
      for (const auto& [state, name] : {std::pair(v1::REPLICA_HEALTH_SERVING, "serving"),
                                        std::pair(v1::REPLICA_HEALTH_LAGGING, "lagging"),
                                        std::pair(v1::REPLICA_HEALTH_REBUILDING, "rebuilding"),
                                        std::pair(v1::REPLICA_HEALTH_UNREACHABLE, "unreachable")}) {
        labels["state"] = name;
        health(replica.health() == state ? 1 : 0, labels);
      }
    }
  }
}

}  // namespace

// A hung shard must not make the scrape time out, so the status may be one scrape old.
void ClusterMetrics::RefreshStatus() {
  const auto wait_for_status = [this](std::chrono::seconds timeout) {
    if (pending_status_.valid() && pending_status_.wait_for(timeout) == std::future_status::ready) {
      latest_status_ = pending_status_.get();
    }
  };
  wait_for_status(std::chrono::seconds(0));
  if (pending_status_.valid()) return;
  pending_status_ = std::async(std::launch::async, [this] { return GetStatus(cluster_, {}); });
  wait_for_status(std::chrono::seconds(2));
}

void ClusterMetrics::ReportMetrics(Scrape& scrape) {
  RefreshStatus();
  scrape.Gauge("fieldstone_catalog_readable", "Whether this broker can read the catalog.",
               latest_status_.ok() ? 1 : 0);
  const v1::GetStatusResponse status = latest_status_.value_or(v1::GetStatusResponse());
  const auto documents = scrape.AddGaugeFamily("fieldstone_collection_documents",
                                               "Searchable documents on the shards that answer.");
  for (const v1::CollectionStatus& collection : status.collections()) {
    documents(collection.documents(), {{"collection", collection.name()}});
  }
  ReportShards(status, scrape);
  ReportReplicas(status, scrape);
}

}  // namespace fieldstone::broker
