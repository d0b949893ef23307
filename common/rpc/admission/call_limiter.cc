#include "common/rpc/admission/call_limiter.h"

#include <google/protobuf/descriptor.h>
#include <grpcpp/server_context.h>

#include <atomic>
#include <chrono>

#include "common/rpc/admission/rejection.h"

namespace fieldstone::overload {
namespace {

// A non-blocking semaphore that bounds concurrent calls. Thread-safe.
class ConcurrencyLimit {
 public:
  ConcurrencyLimit(const char* queue_name, const char* cause, int max_count)
      : metrics_(queue_name), cause_(cause), available_count_(max_count) {}

  absl::Status Acquire() {
    if (available_count_.fetch_sub(1, std::memory_order_relaxed) <= 0) {
      available_count_.fetch_add(1, std::memory_order_relaxed);
      return RejectAsOverloaded(metrics_, cause_);
    }
    metrics_.length.Add(1);
    return absl::OkStatus();
  }

  void Release() {
    metrics_.length.Add(-1);
    available_count_.fetch_add(1, std::memory_order_relaxed);
  }

 private:
  const telemetry::QueueMetrics metrics_;
  const char* const cause_;
  std::atomic<int> available_count_;
};

class CallLimiter final : public rpc::Interceptor {
 public:
  Stage stage() const override { return Stage::kLimitLoad; }

  absl::Status Admit(rpc::Call& call) override {
    if (!call.method->is_async && call.context->deadline() <= std::chrono::system_clock::now()) {
      return absl::DeadlineExceededError("the deadline passed before the call was taken up");
    }
    ConcurrencyLimit* const limit = GetLimit(call);
    return limit != nullptr ? limit->Acquire() : absl::OkStatus();
  }

  void Finish(rpc::Call& call, const absl::Status& /*status*/) override {
    if (ConcurrencyLimit* const limit = GetLimit(call)) limit->Release();
  }

 private:
  // Returns null if no limit applies to `call`.
  ConcurrencyLimit* GetLimit(const rpc::Call& call) {
    const rpc::Method& method = *call.method;
    const bool is_client_streaming = method.descriptor->client_streaming();
    // Streamed steps are bounded by the broker's concurrent searches.
    if (method.is_async) return is_client_streaming ? nullptr : &searches_;
    // A stream's permit covers all its messages.
    if (is_client_streaming && call.request != nullptr) return nullptr;
    // A broker would consider a shard that rejects these to be down.
    return method.name == "Describe" || method.name == "GetShardStats" ? nullptr : &calls_;
  }

  ConcurrencyLimit searches_{"searches",
                             "as many searches are in progress as --max-searches allows",
                             load_limits.max_searches};
  ConcurrencyLimit calls_{"calls", "as many calls are in progress as --max-calls allows",
                          load_limits.max_calls};
};

}  // namespace

std::shared_ptr<rpc::Interceptor> MakeCallLimiter() { return std::make_shared<CallLimiter>(); }

}  // namespace fieldstone::overload
