#include "tools/cli/security_flags.h"

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "broker/http/health_port.h"
#include "common/base/status_macros.h"
#include "common/rpc/auth/auth_interceptor.h"
#include "common/rpc/channel.h"
#include "tools/cli/credential_flags.h"
#include "tools/cli/flag_values.h"

namespace fieldstone::cli {
namespace {

// Returns null if no files are given.
absl::StatusOr<std::shared_ptr<const rpc::TlsContext>> LoadTls(
    const rpc::TlsContext::Files& files) {
  if (files.certificate.empty()) return nullptr;
  return rpc::TlsContext::Load(files);
}

// The TLS contexts by flag name. An unused one is null.
using Certificates = std::map<std::string, std::shared_ptr<const rpc::TlsContext>>;

void ReportExpiry(const Certificates& certificates, telemetry::Scrape& scrape) {
  const auto expiry = scrape.AddGaugeFamily("fieldstone_certificate_expiry_timestamp_seconds",
                                            "When a certificate that is in use expires.");
  for (const auto& [flag, tls] : certificates) {
    if (tls) expiry(static_cast<double>(tls->identity()->expiry), {{"flag", flag}});
  }
}

}  // namespace

SecurityFlags::~SecurityFlags() {
  if (role_ == Role::kBroker) rpc::SetNodeCredentials({});
}

void SecurityFlags::DeclareFlags(Command& command) {
  if (role_ != Role::kShard) {
    command.AddOption("--tls-cert", "FILE", BindPath(public_tls_.certificate),
                      "Serve gRPC and HTTP over TLS, with this certificate");
    command.AddOption("--tls-key", "FILE", BindPath(public_tls_.private_key), "Its private key");
  }
  command.AddOption("--keys", "FILE", BindPath(keys_file_),
                    "Require one of the API keys in this file; see\n`fieldstone key`");
  if (role_ != Role::kServe) {
    command.AddOption("--node-cert", "FILE", BindPath(node_tls_.certificate),
                      "Use mutual TLS between brokers and shards, with\nthis certificate");
    command.AddOption("--node-key", "FILE", BindPath(node_tls_.private_key), "Its private key");
    command.AddOption("--node-ca", "FILE", BindPath(node_tls_.authorities),
                      "The CA certificates that verify the other nodes");
  }
  if (role_ == Role::kBroker) {
    command.AddOption("--shard-api-key-file", "FILE", BindPath(shard_key_file_),
                      "The file with the admin key for shards that have --keys");
  }
  command.AddOption("--health", "HOST:PORT", BindListenAddress(health_address_),
                    "Serve GET /healthz at this address, without TLS or a key");
}

absl::Status SecurityFlags::CheckUsage() const {
  if (public_tls_.certificate.empty() != public_tls_.private_key.empty()) {
    return UsageError("give --tls-cert and --tls-key together");
  }
  if (node_tls_.certificate.empty() != node_tls_.private_key.empty() ||
      node_tls_.certificate.empty() != node_tls_.authorities.empty()) {
    return UsageError("give --node-cert, --node-key and --node-ca together");
  }
  return absl::OkStatus();
}

absl::Status SecurityFlags::Apply(rpc::ServerOptions& options) {
  RETURN_IF_ERROR(CheckUsage());
  ASSIGN_OR_RETURN(options.tls, LoadTls(role_ == Role::kShard ? node_tls_ : public_tls_));
  Certificates certificates = {{role_ == Role::kShard ? "node-cert" : "tls-cert", options.tls}};
  if (!keys_file_.empty()) {
    ASSIGN_OR_RETURN(options.keys, auth::KeyRing::Load(keys_file_));
    options.interceptors.push_back(auth::MakeAuthInterceptor(options.keys));
  }
  if (role_ == Role::kBroker) {
    rpc::NodeCredentials node;
    ASSIGN_OR_RETURN(node.tls, LoadTls(node_tls_));
    certificates["node-cert"] = node.tls;
    if (!shard_key_file_.empty()) {
      ASSIGN_OR_RETURN(node.api_key, ReadApiKey(shard_key_file_));
    }
    rpc::SetNodeCredentials(std::move(node));
  }
  expiry_metrics_.emplace(std::bind_front(ReportExpiry, std::move(certificates)));
  if (!health_address_.empty()) {
    RETURN_IF_ERROR(http::CheckHealthPort(health_address_));
    options.start_health_server = [address = health_address_](std::function<bool()> is_serving) {
      return http::StartHealthPort(address, std::move(is_serving));
    };
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::cli
