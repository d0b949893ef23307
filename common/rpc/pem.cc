#include "common/rpc/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"

namespace fieldstone::rpc {
namespace {

template <auto kFree>
struct Deleter {
  void operator()(auto* object) const { kFree(object); }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Deleter<kFree>>;
using Bio = Owned<BIO, BIO_free>;
using Chain = std::vector<Owned<X509, X509_free>>;

absl::Status MakePemError(const PemFile& file, const std::string& problem) {
  ERR_clear_error();
  return absl::InvalidArgumentError(absl::StrCat(file.path, " ", problem));
}

Bio MakeReadBio(const PemFile& file) {
  return Bio(BIO_new_mem_buf(file.text.data(), static_cast<int>(file.text.size())));
}

// Keeps OpenSSL from prompting on the terminal.
int RefusePassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

template <typename Write>
std::string WriteToString(const Write& write) {
  const Bio out(BIO_new(BIO_s_mem()));
  write(out.get());
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &text));
  return {text, size};
}

absl::StatusOr<Chain> ReadChain(const PemFile& file) {
  ERR_clear_error();
  const Bio in = MakeReadBio(file);
  Chain chain;
  while (X509* const next = PEM_read_bio_X509(in.get(), nullptr, RefusePassphrase, nullptr)) {
    chain.emplace_back(next);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return MakePemError(file, "has a certificate that is damaged or cut short");
  }
  if (chain.empty()) return MakePemError(file, "has no certificate: give a file in PEM format");
  ERR_clear_error();
  return chain;
}

std::string ToPem(const Chain& chain) {
  return WriteToString([&](BIO* out) {
    for (const auto& certificate : chain) PEM_write_bio_X509(out, certificate.get());
  });
}

std::time_t GetExpiry(const X509& certificate) {
  std::tm time{};
  ASN1_TIME_to_tm(X509_get0_notAfter(&certificate), &time);
  return timegm(&time);
}

}  // namespace

absl::StatusOr<std::string> ParseCertificates(const PemFile& file) {
  ASSIGN_OR_RETURN(const Chain chain, ReadChain(file));
  return ToPem(chain);
}

absl::StatusOr<TlsIdentity> ParseIdentity(const PemFile& certificates, const PemFile& private_key) {
  ASSIGN_OR_RETURN(const Chain chain, ReadChain(certificates));
  X509* const leaf = chain.front().get();
  if (GetExpiry(*leaf) <= std::time(nullptr)) {
    return MakePemError(certificates, "has expired: replace it");
  }
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(MakeReadBio(private_key).get(), nullptr, RefusePassphrase, nullptr));
  if (!key) {
    return MakePemError(private_key,
                        "has no private key: give one in PEM format, without a passphrase");
  }
  if (X509_check_private_key(leaf, key.get()) != 1) {
    return MakePemError(private_key,
                        "is not the key of the first certificate in " + certificates.path);
  }
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_method()));
  for (const auto& certificate : chain) {
    if ((certificate.get() == leaf
             ? SSL_CTX_use_certificate(context.get(), leaf)
             : SSL_CTX_add1_chain_cert(context.get(), certificate.get())) != 1) {
      return MakePemError(certificates, "has a key or signature that is too weak for TLS");
    }
  }
  const auto write_key = [&](BIO* out) {
    PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  };
  return TlsIdentity{.certificates = ToPem(chain),
                     .private_key = WriteToString(write_key),
                     .expiry = GetExpiry(*leaf)};
}

}  // namespace fieldstone::rpc
