#pragma once

#include <future>

#include "absl/status/statusor.h"
#include "common/telemetry/metrics.h"
#include "fieldstone/v1/status.pb.h"

namespace fieldstone::broker {

struct Cluster;

// Exports a cluster's GetStatus() result as metrics of this process, until it is destroyed.
class ClusterMetrics {
 public:
  // `cluster` must outlive this.
  explicit ClusterMetrics(Cluster& cluster) : cluster_(cluster) {}

 private:
  using StatusResult = absl::StatusOr<v1::GetStatusResponse>;

  void RefreshStatus();
  void ReportMetrics(telemetry::Scrape& scrape);

  Cluster& cluster_;
  StatusResult latest_status_;
  std::future<StatusResult> pending_status_;
  const telemetry::Reporter reporter_{[this](telemetry::Scrape& scrape) { ReportMetrics(scrape); }};
};

}  // namespace fieldstone::broker
