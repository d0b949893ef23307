#include "common/rpc/auth/secret_redaction.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "common/rpc/auth/key.h"

namespace fieldstone::auth {
namespace {

constexpr std::string_view kHidden = "(hidden)";
// A shorter suffix is treated as a name, such as that of the file fsk_admin.
constexpr size_t kMinSecretBytes = 32;

bool IsSecretCharacter(char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; }

void RedactApiKeys(std::string& text) {
  const std::string_view prefix = kSecretPrefix;
  for (size_t offset = text.find(prefix); offset != std::string::npos;
       offset = text.find(prefix, offset)) {
    offset += prefix.size();
    const std::string_view rest = std::string_view(text).substr(offset);
    const size_t length = std::ranges::find_if_not(rest, IsSecretCharacter) - rest.begin();
    if (length >= kMinSecretBytes) text.replace(offset, length, kHidden);
  }
}

void RedactPemBlocks(std::string& text) {
  const std::string_view begin = "-----BEGIN ";
  for (size_t offset = text.find(begin); offset != std::string::npos;
       offset = text.find(begin, offset)) {
    offset += begin.size();
    text.replace(offset, std::min(text.find("-----END ", offset), text.size()) - offset, kHidden);
  }
}

}  // namespace

std::string RedactSecrets(std::string text) {
  RedactApiKeys(text);
  RedactPemBlocks(text);
  return text;
}

}  // namespace fieldstone::auth
