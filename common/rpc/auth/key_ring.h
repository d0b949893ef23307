#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "common/rpc/auth/key.h"
#include "common/rpc/file_watcher.h"

namespace fieldstone::auth {

// The API keys that a server accepts, reloaded when their file changes. Thread-safe.
class KeyRing {
 public:
  static absl::StatusOr<std::shared_ptr<const KeyRing>> Load(const std::string& path);

  // Returns the key in an `authorization` header, or UNAUTHENTICATED.
  absl::StatusOr<std::shared_ptr<const Key>> Identify(std::string_view authorization) const;

 private:
  using KeysByHash = absl::flat_hash_map<std::string, std::shared_ptr<const Key>>;

  std::shared_ptr<const Key> FindByHash(const std::string& hash) const;
  absl::Status LoadKeys(const std::string& path, std::string_view text);

  mutable Mutex mutex_;
  KeysByHash keys_ ABSL_GUARDED_BY(mutex_);
  // Last, because its thread uses the others.
  std::unique_ptr<rpc::FileWatcher> watcher_;
};

}  // namespace fieldstone::auth
