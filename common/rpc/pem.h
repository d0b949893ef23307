#pragma once

#include <ctime>
#include <string>

#include "absl/status/statusor.h"

// Parses and validates PEM certificates and keys. Errors name the file, and never quote it.
namespace fieldstone::rpc {

struct PemFile {
  std::string path;
  std::string text;
};

// A certificate chain and its private key, re-encoded as PEM without any other text.
struct TlsIdentity {
  std::string certificates;
  std::string private_key;
  // When the first certificate expires.
  std::time_t expiry = 0;
};

// Returns the file's certificates. Fails if it has none, or one is malformed.
absl::StatusOr<std::string> ParseCertificates(const PemFile& file);

// Like ParseCertificates(), and also fails if the first certificate has expired or does not match
// `private_key`.
absl::StatusOr<TlsIdentity> ParseIdentity(const PemFile& certificates, const PemFile& private_key);

}  // namespace fieldstone::rpc
