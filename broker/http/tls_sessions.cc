#include "broker/http/tls_sessions.h"

#include <gnutls/gnutls.h>
#include <spdlog/spdlog.h>

#include <utility>

namespace fieldstone::http {
namespace {

constexpr char kPriorities[] = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2";

gnutls_datum_t ToDatum(const std::string& text) {
  return {.data = reinterpret_cast<unsigned char*>(const_cast<char*>(text.data())),
          .size = static_cast<unsigned>(text.size())};
}

}  // namespace

std::array<MHD_OptionItem, 4> TlsSessions::GetMhdOptions() {
  return {{{MHD_OPTION_HTTPS_MEM_CERT, 0, initial_identity_.certificates.data()},
           {MHD_OPTION_HTTPS_MEM_KEY, 0, initial_identity_.private_key.data()},
           {MHD_OPTION_HTTPS_PRIORITIES, 0, const_cast<char*>(kPriorities)},
           {MHD_OPTION_END, 0, nullptr}}};
}

// A connection starts before its handshake does.
void TlsSessions::OnConnection(MHD_Connection* connection, void** connection_state,
                               MHD_ConnectionNotificationCode event) {
  if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
    delete static_cast<Certificate*>(std::exchange(*connection_state, nullptr));
  } else if (Certificate certificate = GetCurrentCertificate()) {
    auto* const session = static_cast<gnutls_session_t>(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, certificate.get());
    *connection_state = new Certificate(std::move(certificate));
  }
}

TlsSessions::Certificate TlsSessions::GetCurrentCertificate() {
  const MutexLock lock(mutex_);
  const std::shared_ptr<const rpc::TlsIdentity> identity = tls_->identity();
  gnutls_certificate_credentials_t credentials = nullptr;
  if (std::exchange(current_identity_, identity) == identity ||
      gnutls_certificate_allocate_credentials(&credentials) < 0) {
    return current_;
  }
  Certificate next(credentials, gnutls_certificate_free_credentials);
  const gnutls_datum_t chain = ToDatum(identity->certificates);
  const gnutls_datum_t key = ToDatum(identity->private_key);
  if (const int error =
          gnutls_certificate_set_x509_key_mem(credentials, &chain, &key, GNUTLS_X509_FMT_PEM);
      error < 0) {
    spdlog::error("HTTP keeps its old certificate: {}", gnutls_strerror(error));
  } else {
    current_ = std::move(next);
  }
  return current_;
}

}  // namespace fieldstone::http
