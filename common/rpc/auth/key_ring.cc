#include "common/rpc/auth/key_ring.h"

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/status_macros.h"
#include "common/rpc/auth/key_file.h"

namespace fieldstone::auth {

absl::StatusOr<std::shared_ptr<const KeyRing>> KeyRing::Load(const std::string& path) {
  auto ring = std::make_shared<KeyRing>();
  ASSIGN_OR_RETURN(ring->watcher_,
                   rpc::FileWatcher::Start({path}, [self = ring.get(), path](const auto& contents) {
                     return self->LoadKeys(path, contents.front());
                   }));
  return ring;
}

absl::StatusOr<std::shared_ptr<const Key>> KeyRing::Identify(std::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  const absl::string_view header(authorization.data(), authorization.size());
  if (!absl::StartsWithIgnoreCase(header, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs an API key, sent as `authorization: Bearer KEY`");
  }
  const absl::string_view secret = absl::StripAsciiWhitespace(header.substr(kScheme.size()));
  // The lookup time depends only on the hash, so it reveals nothing about a secret.
  if (auto key = FindByHash(HashSecret({secret.data(), secret.size()}))) return key;
  return absl::UnauthenticatedError("the API key is unknown here, or has been revoked");
}

std::shared_ptr<const Key> KeyRing::FindByHash(const std::string& hash) const {
  const MutexLock lock(mutex_);
  const auto found = keys_.find(hash);
  return found == keys_.end() ? nullptr : found->second;
}

absl::Status KeyRing::LoadKeys(const std::string& path, std::string_view text) {
  ASSIGN_OR_RETURN(const std::vector<Grant> grants, ParseKeyFile(path, text));
  KeysByHash keys;
  for (const Grant& grant : grants) {
    // An unchanged key keeps its rate limiter's state.
    const std::shared_ptr<const Key> old = FindByHash(grant.hash);
    keys[grant.hash] = old && old->grant() == grant ? old : std::make_shared<const Key>(grant);
  }
  const MutexLock lock(mutex_);
  keys_.swap(keys);
  return absl::OkStatus();
}

}  // namespace fieldstone::auth
