#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "common/base/deadline.h"
#include "common/rpc/event_loop.h"
#include "fieldstone/shard/v1/shard.pb.h"

namespace fieldstone::broker {

class ShardEndpoint;

// One event loop's StreamSearch call to one endpoint, reopened whenever it breaks. Every step gets
// exactly one result or failure, never from within a call to this class. Use it only on its loop.
class SearchStream {
 public:
  class Listener {
   public:
    // May move data out of `step_result`.
    virtual void OnStepResult(shard::v1::SearchStepResult& step_result) = 0;
    // UNAVAILABLE, DEADLINE_EXCEEDED or CANCELLED.
    virtual void OnFailure(absl::Status error) = 0;

   protected:
    ~Listener() = default;
  };

  // How well the shard keeps up with this stream.
  struct Load {
    // The lowest latency of the last few steps, so that one expensive query does not make the shard
    // look slow; or how long it has had pending steps without responding, if that is longer.
    Clock::duration latency;
    // The estimated queueing delay of a new step, at the shard's recent throughput.
    Clock::duration wait;
    // Includes abandoned steps.
    size_t pending_step_count;
    Deadline last_sent;
  };

  // Starts connecting. No step may have a listener when the last owner releases the stream.
  static std::shared_ptr<SearchStream> Open(rpc::EventLoop& loop,
                                            std::shared_ptr<ShardEndpoint> endpoint);

  // Returns UNAVAILABLE, with the cause, while the shard is known to be down.
  virtual absl::Status CheckReachable() = 0;

  // Adds a step of about `bytes`, with its id and timeout set, which the caller must fill in at
  // once. CheckReachable() must just have returned OK.
  virtual shard::v1::SearchStep& Send(Listener& listener, Deadline deadline, size_t bytes) = 0;

  // Fails a pending step without waiting for the shard, and cancels it there.
  virtual void Cancel(uint64_t id) = 0;

  // Detaches the listener of a pending step. If `stop` is true, cancels the step on the shard;
  // otherwise its full latency counts in GetLoad().
  virtual void Abandon(uint64_t id, bool stop) = 0;

  virtual Load GetLoad(Deadline now) const = 0;

  virtual const ShardEndpoint& endpoint() const = 0;

 protected:
  ~SearchStream() = default;
};

}  // namespace fieldstone::broker
