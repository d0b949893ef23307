#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/base/status_macros.h"
#include "common/shard_api/backup_source.h"
#include "common/shard_api/replica_stats.h"
#include "common/shard_api/shard_methods.h"
#include "common/shard_api/shard_search.h"
#include "fieldstone/shard/v1/shard.pb.h"

namespace fieldstone {

// A broker's handle to one shard, which may be in this process, a server, or a set of replicas.
// Thread-safe.
class ShardClient {
 public:
  using DumpVisitor = std::function<absl::Status(shard::v1::DumpResponse&)>;

  virtual ~ShardClient() = default;

  // Calls the method in shard_methods.h that takes `request`, and blocks until it completes. Only a
  // remote shard enforces `deadline`.
  template <typename Request>
  absl::StatusOr<ShardResponse<Request>> Call(const Request& request, Deadline deadline) {
    ShardResponse<Request> response;
    RETURN_IF_ERROR(Invoke(ShardCall(request, response), deadline));
    return response;
  }

  // Blocks until every acknowledged write to `target` is searchable.
  absl::Status Refresh(const shard::v1::Target& target) {
    shard::v1::WriteRequest request;
    *request.mutable_target() = target;
    request.set_wait_until_searchable(true);
    return Call(request, kNoDeadline).status();
  }

  // Calls `visit` with each message of the Dump stream, and stops at the first error it returns.
  virtual absl::Status Dump(const shard::v1::DumpRequest& request, const DumpVisitor& visit) = 0;

  // Call this on the thread of `context.executor`, and destroy the result there, before this
  // client.
  virtual std::unique_ptr<ShardSearch> NewSearch(ShardSearch::Context context) = 0;

  // Returns one entry for each replica, or none if the shard has no address. Makes no RPC.
  virtual std::vector<ShardCopy> ListCopies() = 0;

  // Calls GetShardStats on each replica, and returns the results in the order of the addresses.
  // Empty unless is_replicated().
  virtual std::vector<ReplicaStats> GetReplicaStats(Deadline /*deadline*/) { return {}; }

  // Sends later calls and searches to `addresses`, each HOST:PORT. Those in progress finish on
  // their server or fail over. A shard without replicas uses the first address; with none, its
  // calls are UNAVAILABLE. An in-process shard ignores this.
  virtual void SetAddresses(const std::vector<std::string>& /*addresses*/) {}

  // The shard's initial address or its directory, for messages. SetAddresses() does not change it.
  virtual const std::string& location() const = 0;

  // Whether the executor of its searches must be an rpc::EventLoop.
  virtual bool is_remote() const = 0;
  // Whether its writes go through a log to several servers.
  virtual bool is_replicated() const { return false; }

  // Fails current and future calls that could block for long, for a prompt shutdown.
  virtual void Interrupt() = 0;

 private:
  // Implements Call(). Sets `call.response()` if it returns OK.
  virtual absl::Status Invoke(const ShardCall& call, Deadline deadline) = 0;
};

}  // namespace fieldstone
