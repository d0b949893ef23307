#include "common/rpc/telemetry_interceptor.h"

#include <memory>
#include <vector>

#include "common/telemetry/call_metrics.h"

namespace fieldstone::rpc {
namespace {

// A synchronous call has its thread to itself.
constinit thread_local Deadline thread_call_start;

class TelemetryInterceptor final : public Interceptor {
 public:
  Stage stage() const override { return Stage::kObserve; }

  void Prepare(std::span<const Method* const> methods) override {
    method_metrics_.clear();
    for (const Method* method : methods) {
      method_metrics_.push_back(
          method->is_async ? nullptr : std::make_unique<telemetry::CallMetrics>(method->name));
    }
  }

  absl::Status Admit(Call& call) override {
    if (call.method->is_async) return absl::OkStatus();
    thread_call_start = Clock::now();
    telemetry::thread_trace = GetTraceContext(call);
    return absl::OkStatus();
  }

  void Finish(Call& call, const absl::Status& status) override {
    if (call.method->is_async) return;
    // A stream's messages count as requests. The stream itself counts only if authentication fails.
    if (call.request != nullptr || absl::IsUnauthenticated(status)) {
      method_metrics_[call.method->index]->Record(status, Clock::now() - thread_call_start);
    }
    telemetry::thread_trace = {};
  }

 private:
  std::vector<std::unique_ptr<telemetry::CallMetrics>> method_metrics_;
};

}  // namespace

telemetry::Trace GetTraceContext(const Call& call) {
  const std::string_view parent = call.GetMetadata(telemetry::kTraceparentHeader);
  if (parent.empty()) return {};
  return telemetry::Trace::Parse(parent, call.GetMetadata(telemetry::kTracestateHeader));
}

std::shared_ptr<Interceptor> MakeTelemetryInterceptor() {
  return std::make_shared<TelemetryInterceptor>();
}

}  // namespace fieldstone::rpc
