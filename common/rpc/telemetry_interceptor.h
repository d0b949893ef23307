#pragma once

#include <memory>

#include "common/rpc/interceptor.h"
#include "common/telemetry/trace.h"

namespace fieldstone::rpc {

// Returns the caller's trace context, which refers to the metadata of `call`.
telemetry::Trace GetTraceContext(const Call& call);

// Returns an interceptor that records the metrics of each synchronous call and sets its thread's
// trace context. Asynchronous methods, whose calls interleave, must do both themselves.
std::shared_ptr<Interceptor> MakeTelemetryInterceptor();

}  // namespace fieldstone::rpc
