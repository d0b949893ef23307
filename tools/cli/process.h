#pragma once

#include <chrono>
#include <functional>

// Process-wide setup and signal handling.
namespace fieldstone::cli {

// Sets up logging, signal dispositions and resource limits. Call it before starting any thread.
void PrepareProcess();

// Blocks SIGTERM and SIGINT, so that WaitForStopSignal() receives them. Call it before starting any
// thread.
void BlockStopSignals();
// Sets how long WaitForStopSignal() waits after a signal, while servers fail their health checks so
// that load balancers remove them. A second signal ends the delay.
void SetDrainDelay(std::chrono::nanoseconds delay);
// Returns the name of the signal received, or null if `should_stop`, which is polled every two
// seconds, returns true first.
const char* WaitForStopSignal(const std::function<bool()>& should_stop = [] { return false; });

}  // namespace fieldstone::cli
