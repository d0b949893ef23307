#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "broker/shard_client/remote/shard_link.h"
#include "broker/shard_client/remote/statistics_cache.h"
#include "common/shard_api/shard_client.h"

namespace fieldstone::broker {

class RemoteSearch;

// Returns a client of the shard server at `address`, which is HOST:PORT and need not be up yet. If
// `address` is empty, calls are UNAVAILABLE until SetAddresses().
std::unique_ptr<ShardClient> MakeRemoteShard(const std::string& address);

// A client of one shard server: a ShardLink and a cache of the server's statistics. The methods
// beyond those of ShardClient are for a replica set. Thread-safe.
class RemoteShard final : public ShardClient {
 public:
  explicit RemoteShard(const std::string& address);
  ~RemoteShard() override;

  absl::Status Dump(const shard::v1::DumpRequest& request, const DumpVisitor& visit) override;
  std::unique_ptr<ShardSearch> NewSearch(ShardSearch::Context context) override;
  std::vector<ShardCopy> ListCopies() override;
  void SetAddresses(const std::vector<std::string>& addresses) override;
  const std::string& location() const override { return location_; }
  bool is_remote() const override { return true; }
  void Interrupt() override;

  // Call() and Dump() with a cancellation condition.
  template <typename Request>
  absl::StatusOr<ShardResponse<Request>> CallWithOptions(const Request& request,
                                                         const CallOptions& options) {
    absl::StatusOr<ShardResponse<Request>> response = link_->Call(request, options);
    if constexpr (std::is_same_v<Request, shard::v1::DescribeRequest>) {
      if (response.ok()) statistics_.RetainCollections(response->catalog());
    }
    return response;
  }
  absl::Status DumpWithOptions(const shard::v1::DumpRequest& request, const DumpVisitor& visit,
                               const CallOptions& options);

  std::unique_ptr<RemoteSearch> NewRemoteSearch(rpc::EventLoop& loop,
                                                std::function<void()> on_step_done);
  ShardLink& link() const { return *link_; }

  // Stops reconnecting and frees the cached statistics. For a server that has left the cluster,
  // whose client may be kept alive for long by idle searches.
  void Retire();

 private:
  absl::Status Invoke(const ShardCall& call, Deadline deadline) override;
  absl::StatusOr<shard::v1::CountTermsResponse> FetchStatistics(
      const shard::v1::CountTermsRequest& request);

  const std::string location_;
  const std::shared_ptr<ShardLink> link_;
  // Declared last, because its thread uses `link_` until it is destroyed.
  StatisticsCache statistics_;
};

}  // namespace fieldstone::broker
