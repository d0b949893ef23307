#pragma once

#include <chrono>
#include <thread>

namespace fieldstone::broker {

class CatalogClient;

// The interval at which a CatalogPoller checks for a new catalog revision.
inline constexpr std::chrono::seconds kCatalogPollInterval{1};

// Keeps an idle broker's cached view current, on its own thread, until it is destroyed. Requests
// normally detect a stale view, but not on a shard that has left the cluster and been shut down.
class CatalogPoller {
 public:
  // `catalog` must outlive this.
  explicit CatalogPoller(CatalogClient& catalog);

 private:
  std::jthread thread_;
};

}  // namespace fieldstone::broker
