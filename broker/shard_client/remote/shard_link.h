#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "broker/shard_client/remote/shard_endpoint.h"
#include "common/base/deadline.h"
#include "common/base/mutex.h"
#include "common/base/status_macros.h"
#include "common/shard_api/shard_methods.h"

namespace grpc {
class ClientContext;
}

namespace fieldstone::rpc {
class EventLoop;
}

namespace fieldstone::broker {

class SearchStream;

// When a blocking call stops waiting for its response, and fails with UNAVAILABLE.
struct CallOptions {
  Deadline deadline = kNoDeadline;
  // If set, ShardLink::PollCancellations() calls it with the link's lock held, so it must not use
  // the link.
  std::function<bool()> should_cancel;
};

// The gRPC transport to one shard server, whose address can change: blocking calls, and a search
// stream for each event loop. It calls methods by path, without generated stubs. Thread-safe.
class ShardLink {
 public:
  // `address` is as for SetAddress().
  explicit ShardLink(const std::string& address);

  // Sends later calls to `address`, which is HOST:PORT; if it is empty, they are UNAVAILABLE. Calls
  // and streams in progress stay on the previous endpoint, which is retired.
  void SetAddress(const std::string& address) ABSL_LOCKS_EXCLUDED(mutex_);
  // Null if the address is empty.
  std::shared_ptr<ShardEndpoint> endpoint() const ABSL_LOCKS_EXCLUDED(mutex_);
  // Returns whether endpoint() would return `endpoint`, without locking.
  bool IsCurrent(const ShardEndpoint* endpoint) const {
    return current_endpoint_.load(std::memory_order_relaxed) == endpoint;
  }

  // Calls the method in common/shard_api/shard_methods.h that takes `request`.
  template <typename Request>
  absl::StatusOr<ShardResponse<Request>> Call(const Request& request, const CallOptions& options) {
    ShardResponse<Request> response;
    RETURN_IF_ERROR(Invoke(ShardCall(request, response), options));
    return response;
  }

  // Calls the unary method at `path`, which has the form "/package.Service/Method".
  absl::Status CallUnary(const char* path, const google::protobuf::Message& request,
                         google::protobuf::Message& response, const CallOptions& options);

  // Calls the server-streaming method at `path`, and `visit` with each response until that returns
  // an error. Instantiated for DumpResponse and ReadFileResponse.
  template <typename Response>
  absl::Status ReadStream(const char* path, const google::protobuf::Message& request,
                          const std::function<absl::Status(Response&)>& visit,
                          const CallOptions& options);

  // Returns the stream of `loop` to the current endpoint, opening it if necessary, or null if the
  // address is empty. Call this on `loop`, and release the result there.
  std::shared_ptr<SearchStream> GetSearchStream(rpc::EventLoop& loop) ABSL_LOCKS_EXCLUDED(mutex_);

  // Cancels the calls whose `should_cancel` returns true.
  void PollCancellations() ABSL_LOCKS_EXCLUDED(mutex_);
  // Fails all current and future blocking calls.
  void Interrupt() ABSL_LOCKS_EXCLUDED(mutex_);
  bool interrupted() const { return interrupted_; }

 private:
  using CallFunction =
      absl::FunctionRef<absl::Status(const std::shared_ptr<grpc::Channel>&, grpc::ClientContext&)>;

  absl::Status Invoke(const ShardCall& call, const CallOptions& options);
  // Makes the call from an event loop if one has a search stream, and blocks until it completes.
  absl::Status InvokeOnEventLoop(const ShardCall& call, const CallOptions& options);
  // Runs `call` with a context that has the deadline and trace headers, and can be cancelled.
  absl::Status RunCall(const CallOptions& options, CallFunction call) ABSL_LOCKS_EXCLUDED(mutex_);
  // Returns a loop that has a search stream and sets `stream` to that, or returns null.
  rpc::EventLoop* FindStreamingLoop(std::shared_ptr<SearchStream>& stream)
      ABSL_LOCKS_EXCLUDED(mutex_);

  // These two are written under `mutex_`.
  std::atomic<const ShardEndpoint*> current_endpoint_ = nullptr;
  std::atomic<bool> interrupted_ = false;

  mutable Mutex mutex_;
  std::shared_ptr<ShardEndpoint> endpoint_ ABSL_GUARDED_BY(mutex_);
  // The streams to `endpoint_`, which the searches that use them own.
  absl::flat_hash_map<rpc::EventLoop*, std::weak_ptr<SearchStream>> streams_
      ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<grpc::ClientContext*, const CallOptions*> calls_ ABSL_GUARDED_BY(mutex_);
};

// Returns the UNAVAILABLE error for a link whose address is empty.
inline absl::Status NoAddressError() { return absl::UnavailableError("it has no address"); }

}  // namespace fieldstone::broker
