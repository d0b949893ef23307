#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "common/rpc/server.h"
#include "common/rpc/tls.h"
#include "common/telemetry/metrics.h"
#include "tools/cli/command.h"

namespace fieldstone::cli {

// The flags for a server's certificates and API keys.
class SecurityFlags {
 public:
  enum class Role : uint8_t { kServe, kBroker, kShard };

  explicit SecurityFlags(Role role) : role_(role) {}
  SecurityFlags(const SecurityFlags&) = delete;
  SecurityFlags& operator=(const SecurityFlags&) = delete;
  ~SecurityFlags();

  void DeclareFlags(Command& command);

  // Loads the certificates and keys, which are reloaded whenever their files change, into `options`
  // and a broker's shard credentials. Call it before PrepareToServe().
  absl::Status Apply(rpc::ServerOptions& options);

 private:
  absl::Status CheckUsage() const;

  const Role role_;
  rpc::TlsContext::Files public_tls_;
  rpc::TlsContext::Files node_tls_;
  std::string keys_file_;
  std::string shard_key_file_;
  std::string health_address_;
  std::optional<telemetry::Reporter> expiry_metrics_;
};

}  // namespace fieldstone::cli
