#pragma once

#include "common/telemetry/metrics.h"

namespace fieldstone::telemetry {

// Adds the standard `process_` metrics of Prometheus client libraries to `scrape`.
void ReportProcessMetrics(Scrape& scrape);

}  // namespace fieldstone::telemetry
