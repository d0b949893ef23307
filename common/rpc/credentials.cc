#include "common/rpc/credentials.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/rpc/listen_address.h"

namespace fieldstone::rpc {

absl::Status Credentials::CheckFor(const std::string& address) const {
  constexpr size_t kMaxKeyBytes = 256;
  if (api_key.size() > kMaxKeyBytes || !std::ranges::all_of(api_key, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "the API key is malformed: give only what `fieldstone key create` printed");
  }
  if (api_key.empty() || tls || allow_plaintext_key || IsLoopbackLiteral(address)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("refusing to send an API key to ", address, " in clear text"));
}

}  // namespace fieldstone::rpc
