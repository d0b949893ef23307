#include "broker/server/cluster_file_reloader.h"

#include <utility>

#include "broker/server/cluster_file_broker.h"

namespace fieldstone::broker {

ClusterFileReloader::ClusterFileReloader(ClusterFileBroker& broker, WaitForRequest wait_for_request)
    : thread_([&broker, wait = std::move(wait_for_request)](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds kPollInterval{250};
        // Reload() logs its own errors.
        while (!stop.stop_requested()) broker.Reload(/*verbose=*/wait(kPollInterval)).IgnoreError();
      }) {}

}  // namespace fieldstone::broker
