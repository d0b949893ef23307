#include "tools/cli/credential_flags.h"

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/status_macros.h"
#include "common/rpc/auth/secret_redaction.h"
#include "common/rpc/file_watcher.h"
#include "common/rpc/pem.h"
#include "tools/cli/flag_values.h"

namespace fieldstone::cli {

absl::StatusOr<std::string> ReadApiKey(const std::string& path) {
  absl::StatusOr<std::string> key = rpc::ReadSmallFile(path);
  if (!key.ok()) {
    if (auth::RedactSecrets(path) == path) return key;
    return UsageError("give the name of a file that holds the API key, not the key itself");
  }
  absl::StripAsciiWhitespace(&*key);
  if (key->empty() || !rpc::Credentials{.tls = true, .api_key = *key}.CheckFor("").ok()) {
    return absl::InvalidArgumentError(
        path + " must hold one API key, as `fieldstone key create` printed it, and nothing else");
  }
  return key;
}

CredentialFlags& CredentialFlags::GetServerFlags() {
  static CredentialFlags flags("");
  return flags;
}

std::string CredentialFlags::GetKeyVariableName() const {
  return absl::StrCat("FIELDSTONE_",
                      absl::StrReplaceAll(absl::AsciiStrToUpper(prefix_), {{"-", "_"}}), "API_KEY");
}

void CredentialFlags::DeclareFlags(Command& command) {
  command.AddSwitch(GetFlagName("tls"), tls_,
                    "Use TLS, and trust the system's certificate authorities");
  command.AddOption(GetFlagName("tls-ca"), "FILE", BindPath(ca_file_),
                    "Use TLS, and trust these CA certificates");
  command.AddOption(GetFlagName("api-key-file"), "FILE", BindPath(key_file_),
                    "The file with the API key (or set " + GetKeyVariableName() + ")");
  command.AddSwitch(GetFlagName("allow-plaintext-key"), allow_plaintext_key_,
                    "Send the key beyond loopback without TLS");
}

absl::StatusOr<rpc::Credentials> CredentialFlags::LoadCredentials(
    const std::string& address) const {
  rpc::Credentials credentials{.tls = tls_ || !ca_file_.empty(), .allow_plaintext_key = true};
  if (!ca_file_.empty()) {
    ASSIGN_OR_RETURN(const std::string text, rpc::ReadSmallFile(ca_file_));
    ASSIGN_OR_RETURN(credentials.authorities, rpc::ParseCertificates({ca_file_, text}));
  }
  if (!key_file_.empty()) {
    ASSIGN_OR_RETURN(credentials.api_key, ReadApiKey(key_file_));
  } else if (const char* key =
                 getenv(GetKeyVariableName().c_str())) {  // NOLINT(concurrency-mt-unsafe)
    credentials.api_key = std::string(absl::StripAsciiWhitespace(key));
  }
  RETURN_IF_ERROR(credentials.CheckFor(address));
  credentials.allow_plaintext_key = allow_plaintext_key_;
  if (const absl::Status status = credentials.CheckFor(address); !status.ok()) {
    return UsageError(absl::StrCat(status.message(), ": give ", GetFlagName("tls"), " or ",
                                   GetFlagName("tls-ca"), " FILE, or on a network that you trust ",
                                   GetFlagName("allow-plaintext-key")));
  }
  return credentials;
}

}  // namespace fieldstone::cli
