#pragma once

namespace fieldstone::rpc {

// Makes the process-wide settings that gRPC needs. Thread-safe and idempotent.
void PrepareRuntime();

// Makes this process's servers fail health checks from now on, while they keep serving, so that
// load balancers drain them.
void BeginLameDuck();
bool IsLameDuck();

}  // namespace fieldstone::rpc
