#include "common/rpc/auth/key.h"

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace fieldstone::auth {
namespace {

constexpr std::array kScopeNames = {"read", "write", "admin"};
constexpr size_t kSecretBytes = 32;
constexpr size_t kMaxNameBytes = 128;
constexpr char kNameRule[] =
    "1 to 128 of the characters a-z, A-Z, 0-9, '_', '-' and '.', the first a letter or digit";

bool IsValidName(std::string_view text) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-.").find(c) != std::string_view::npos;
  };
  return !text.empty() && text.size() <= kMaxNameBytes && absl::ascii_isalnum(text.front()) &&
         std::ranges::all_of(text, allowed);
}

std::string_view StripWildcard(std::string_view pattern) {
  return pattern.substr(0, pattern.size() - (pattern.ends_with('*') ? 1 : 0));
}

}  // namespace

absl::StatusOr<std::string> GenerateSecret() {
  std::string bytes(kSecretBytes, '\0');
  if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(bytes.data()), kSecretBytes) != 1) {
    return absl::UnavailableError("the system gave no random bytes");
  }
  return kSecretPrefix + absl::WebSafeBase64Escape(bytes);
}

std::string HashSecret(std::string_view secret) {
  // Looking the algorithm up costs several times as much as hashing a secret.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  if (EVP_Digest(secret.data(), secret.size(), reinterpret_cast<unsigned char*>(hash.data()),
                 nullptr, sha256, nullptr) != 1) {
    std::abort();  // Otherwise all secrets would have one hash.
  }
  return hash;
}

const char* GetScopeName(rpc::Scope scope) { return kScopeNames[static_cast<size_t>(scope)]; }

absl::StatusOr<rpc::Scope> ParseScope(std::string_view name) {
  const auto* const found = std::ranges::find(kScopeNames, name);
  if (found == kScopeNames.end()) {
    return absl::InvalidArgumentError("the scope must be read, write or admin");
  }
  return static_cast<rpc::Scope>(found - kScopeNames.begin());
}

absl::Status Grant::Check() const {
  if (!IsValidName(name)) {
    return absl::InvalidArgumentError(absl::StrCat("a key's name has ", kNameRule));
  }
  if (name.starts_with(kSecretPrefix)) {
    return absl::InvalidArgumentError("a key's name is no secret, and may not look like one");
  }
  if (!std::ranges::all_of(collections, IsValidName, StripWildcard)) {
    return absl::InvalidArgumentError(
        absl::StrCat("a collection's name has ", kNameRule, "; a final '*' stands for any ending"));
  }
  return absl::OkStatus();
}

bool Key::AllowsCollection(std::string_view collection) const {
  return !is_limited() || std::ranges::any_of(grant_.collections, [&](const std::string& pattern) {
    return pattern.ends_with('*') ? collection.starts_with(StripWildcard(pattern))
                                  : collection == pattern;
  });
}

bool Key::TryAcquire(int request_count, Clock::time_point now) const {
  if (grant_.rate == 0) return true;
  constexpr Clock::rep kSecond = Clock::duration(std::chrono::seconds(1)).count();
  const Clock::rep interval = kSecond / grant_.rate;
  const Clock::rep time = now.time_since_epoch().count();
  Clock::rep arrival_time = theoretical_arrival_time_.load(std::memory_order_relaxed);
  do {
    if (arrival_time + interval > time + kSecond) return false;
  } while (!theoretical_arrival_time_.compare_exchange_weak(
      arrival_time, std::max(arrival_time, time) + interval * request_count,
      std::memory_order_relaxed));
  return true;
}

}  // namespace fieldstone::auth
