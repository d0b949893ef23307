#include "broker/shard_client/remote/remote_shard.h"

#include <chrono>
#include <utility>

#include "broker/shard_client/remote/remote_backup_source.h"
#include "broker/shard_client/remote/remote_search.h"
#include "common/rpc/event_loop.h"

namespace fieldstone::broker {

std::unique_ptr<ShardClient> MakeRemoteShard(const std::string& address) {
  return std::make_unique<RemoteShard>(address);
}

RemoteShard::RemoteShard(const std::string& address)
    : location_(address.empty() ? "no address" : address),
      link_(std::make_shared<ShardLink>(address)),
      statistics_(std::bind_front(&RemoteShard::FetchStatistics, this)) {}

RemoteShard::~RemoteShard() { link_->Interrupt(); }

absl::Status RemoteShard::Invoke(const ShardCall& call, Deadline deadline) {
  return call.Dispatch([&](const auto& request) { return CallWithOptions(request, {deadline}); });
}

absl::StatusOr<shard::v1::CountTermsResponse> RemoteShard::FetchStatistics(
    const shard::v1::CountTermsRequest& request) {
  constexpr std::chrono::seconds kTimeout{60};
  // A server that hangs at a former address must not delay the fetch from the new one.
  const auto is_retired = [endpoint = link_->endpoint()] {
    return endpoint != nullptr && endpoint->retired();
  };
  return link_->Call(request, {Clock::now() + kTimeout, is_retired});
}

absl::Status RemoteShard::Dump(const shard::v1::DumpRequest& request, const DumpVisitor& visit) {
  return DumpWithOptions(request, visit, {});
}

absl::Status RemoteShard::DumpWithOptions(const shard::v1::DumpRequest& request,
                                          const DumpVisitor& visit, const CallOptions& options) {
  return link_->ReadStream("/fieldstone.shard.v1.ShardService/Dump", request, visit, options);
}

std::unique_ptr<ShardSearch> RemoteShard::NewSearch(ShardSearch::Context context) {
  return NewRemoteSearch(dynamic_cast<rpc::EventLoop&>(*context.executor),
                         std::move(context.on_step_done));
}

std::unique_ptr<RemoteSearch> RemoteShard::NewRemoteSearch(rpc::EventLoop& loop,
                                                           std::function<void()> on_step_done) {
  return std::make_unique<RemoteSearch>(*link_, loop, statistics_, std::move(on_step_done));
}

std::vector<ShardCopy> RemoteShard::ListCopies() {
  if (link_->endpoint() == nullptr) return {};
  return {{.source = MakeRemoteBackupSource(link_)}};
}

void RemoteShard::SetAddresses(const std::vector<std::string>& addresses) {
  link_->SetAddress(addresses.empty() ? "" : addresses.front());
  link_->PollCancellations();
  statistics_.RetainCollections({});
}

void RemoteShard::Interrupt() { link_->Interrupt(); }

void RemoteShard::Retire() {
  if (const std::shared_ptr<ShardEndpoint> endpoint = link_->endpoint()) endpoint->Retire();
  statistics_.RetainCollections({});
}

}  // namespace fieldstone::broker
