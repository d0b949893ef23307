#include "broker/catalog/catalog_poller.h"

#include "broker/catalog/catalog_client.h"
#include "common/base/mutex.h"

namespace fieldstone::broker {

CatalogPoller::CatalogPoller(CatalogClient& catalog)
    : thread_([&catalog](const std::stop_token& stop) {
        while (SleepFor(kCatalogPollInterval, stop)) catalog.FetchViewIfStale();
      }) {}

}  // namespace fieldstone::broker
