#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/deadline.h"
#include "common/rpc/interceptor.h"

namespace fieldstone::auth {

// The prefix of every secret, by which people and secret scanners recognize one.
inline constexpr char kSecretPrefix[] = "fsk_";
inline constexpr int kMaxRate = 1'000'000;

// Returns a secret with 256 random bits. It cannot be guessed, so its hash needs neither a salt nor
// a slow function.
absl::StatusOr<std::string> GenerateSecret();
// Returns the 32-byte SHA-256 of `secret`.
std::string HashSecret(std::string_view secret);

const char* GetScopeName(rpc::Scope scope);
absl::StatusOr<rpc::Scope> ParseScope(std::string_view name);

// The stored form of an API key: its permissions and the hash of its secret.
struct Grant {
  // Returns INVALID_ARGUMENT if `name` or one of `collections` is malformed.
  absl::Status Check() const;
  bool operator==(const Grant&) const = default;

  std::string name;
  rpc::Scope scope = rpc::Scope::kRead;
  // Collection or alias names, as they appear in requests. A trailing "*" matches any suffix. Empty
  // allows every collection, and deployment-wide methods.
  std::vector<std::string> collections;
  // Requests per second at each server. Zero means unlimited.
  int rate = 0;
  std::string hash;
};

// An API key that a server accepts. Thread-safe.
class Key {
 public:
  explicit Key(Grant grant) : grant_(std::move(grant)) {}

  const Grant& grant() const { return grant_; }
  const std::string& name() const { return grant_.name; }

  bool is_limited() const { return !grant_.collections.empty(); }
  bool AllowsCollection(std::string_view collection) const;

  // Charges `request_count` to the rate limit, or returns false if it is exhausted. The burst is
  // one second's worth. A call that costs more than remains is admitted, and delays later ones.
  bool TryAcquire(int request_count, Clock::time_point now) const;

 private:
  const Grant grant_;
  // The state of the generic cell rate algorithm: when the requests charged so far will have been
  // amortized, in ticks of Clock.
  mutable std::atomic<Clock::rep> theoretical_arrival_time_ = 0;
};

}  // namespace fieldstone::auth
