#pragma once

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "tools/embedded/deployment.h"

// Brings shards that have lost acknowledged writes back into service, by accepting the loss.
namespace fieldstone::embedded {

// Receives the steps of a repair as they complete, so also those before an error.
class RepairListener {
 public:
  virtual ~RepairListener() = default;

  // `loss` describes what the shard in `shard_directory` lost.
  virtual void OnLossAccepted(const std::filesystem::path& shard_directory,
                              const std::string& loss) = 0;
  // A shard that was repaired without its peers has no record of a loss.
  virtual void OnNoRecordedLoss(const std::filesystem::path& shard_directory) = 0;
  // No shard of a data directory needed repair.
  virtual void OnNoLostWrites() = 0;
  virtual void OnCollectionKept(const std::string& name, double document_count) = 0;
};

// Repairs `storage.directory`, which no process may have open. In a data directory, only the shards
// that lost writes change. For one shard's directory the peers cannot be consulted, so any later
// writes that they know of are accepted as lost.
absl::Status RepairDirectory(const StorageOptions& storage, RepairListener& listener);

}  // namespace fieldstone::embedded
