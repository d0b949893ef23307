#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/rpc/credentials.h"
#include "tools/cli/command.h"

namespace fieldstone::cli {

// Reads the file at `path`, which must contain exactly one API key.
absl::StatusOr<std::string> ReadApiKey(const std::string& path);

// The TLS and API key flags of a client command. No flag takes the key itself, since other users
// can read a process's command line.
class CredentialFlags {
 public:
  // Returns the flags that apply to --server. A process runs one subcommand, so all share them.
  static CredentialFlags& GetServerFlags();

  // `prefix`, such as "to-", distinguishes the flags for a command's second server.
  explicit CredentialFlags(std::string prefix) : prefix_(std::move(prefix)) {}

  void DeclareFlags(Command& command);

  // Reads the files that the flags name. Fails if the key would be sent in plaintext to a
  // non-loopback `address` without --allow-plaintext-key.
  absl::StatusOr<rpc::Credentials> LoadCredentials(const std::string& address) const;

 private:
  std::string GetFlagName(const char* name) const { return "--" + prefix_ + name; }
  // Returns the key's environment variable, such as FIELDSTONE_API_KEY.
  std::string GetKeyVariableName() const;

  std::string prefix_;
  bool tls_ = false;
  std::string ca_file_;
  std::string key_file_;
  bool allow_plaintext_key_ = false;
};

}  // namespace fieldstone::cli
