#pragma once

#include <microhttpd.h>

#include <array>
#include <memory>

#include "common/base/mutex.h"
#include "common/rpc/tls.h"

struct gnutls_certificate_credentials_st;

namespace fieldstone::http {

// Gives each new connection of a libmicrohttpd server the certificate that is then current. The
// library by itself keeps the one that it started with. Must outlive that server.
class TlsSessions {
 public:
  explicit TlsSessions(std::shared_ptr<const rpc::TlsContext> tls) : tls_(std::move(tls)) {}

  // For MHD_OPTION_ARRAY.
  std::array<MHD_OptionItem, 4> GetMhdOptions();
  // Call this from the server's MHD_OPTION_NOTIFY_CONNECTION callback, with its arguments.
  void OnConnection(MHD_Connection* connection, void** connection_state,
                    MHD_ConnectionNotificationCode event);

 private:
  using Certificate = std::shared_ptr<gnutls_certificate_credentials_st>;

  // Returns null if GnuTLS has rejected every certificate so far.
  Certificate GetCurrentCertificate();

  const std::shared_ptr<const rpc::TlsContext> tls_;
  rpc::TlsIdentity initial_identity_ = *tls_->identity();
  Mutex mutex_;
  std::shared_ptr<const rpc::TlsIdentity> current_identity_ ABSL_GUARDED_BY(mutex_);
  Certificate current_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fieldstone::http
