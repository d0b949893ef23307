#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/rpc/pem.h"

namespace grpc {
class ChannelCredentials;
class ServerCredentials;
}  // namespace grpc

namespace fieldstone::rpc {

// A certificate and its key, reloaded when their files change. New connections use the last valid
// set, so the files can be replaced one at a time. Thread-safe.
class TlsContext {
 public:
  struct Files {
    std::string certificate;
    std::string private_key;
    // CA certificates. If set, TLS is mutual: each peer must present a certificate that they sign.
    std::string authorities;
  };

  static absl::StatusOr<std::shared_ptr<const TlsContext>> Load(const Files& files);

  virtual ~TlsContext() = default;

  virtual bool is_mutual() const = 0;
  // Returns the same object until the files change.
  virtual std::shared_ptr<const TlsIdentity> identity() const = 0;

  // These start gRPC's threads, and their results must not outlive this object.
  // MakeChannelCredentials() requires is_mutual().
  virtual std::shared_ptr<grpc::ServerCredentials> MakeServerCredentials() const = 0;
  virtual std::shared_ptr<grpc::ChannelCredentials> MakeChannelCredentials() const = 0;
};

}  // namespace fieldstone::rpc
