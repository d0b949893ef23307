#include "tools/backup/restore.h"

#include <functional>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "broker/server/broker.h"
#include "common/base/file.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "shard/storage/peer_mark_store.h"
#include "tools/backup/index_replacement.h"
#include "tools/backup/unpack.h"
#include "tools/embedded/data_directory.h"

namespace fieldstone::backup {
namespace {

namespace fs = std::filesystem;
using embedded::DataDirectory;
using embedded::Deployment;

// The steps of restoring one generation.
class RestoreJob {
 public:
  RestoreJob(const Repository& repository, const Generation& generation,
             const RestoreOptions& options, copy::CopyListener& listener)
      : repository_(repository), generation_(generation), options_(options), listener_(listener) {}

  // Copies the collections to `destination`, through a temporary directory in `scratch_directory`.
  absl::Status CopyTo(Client& destination, const fs::path& scratch_directory,
                      copy::CopyOptions copy_options) const {
    const fs::path path = scratch_directory / ("fieldstone-restore-" + GenerateRandomName());
    const absl::Cleanup cleanup = [&path] { RemoveRecursively(path).IgnoreError(); };
    RETURN_IF_ERROR(CreatePrivateDirectory(path));
    ASSIGN_OR_RETURN(const auto unpacked, UnpackTo(path));
    copy_options.from_backup = true;
    copy_options.retry = options_.retry;
    return copy::CopyCollections(unpacked->broker(), destination, copy_options, listener_);
  }

  // Builds the restored index in the empty directory `path`, and returns its status.
  absl::StatusOr<v1::GetStatusResponse> BuildIndex(const fs::path& path) const {
    ASSIGN_OR_RETURN(auto deployment, CreateDeployment(path));
    ASSIGN_OR_RETURN(v1::GetStatusResponse status, deployment->broker().GetStatus({}));
    for (const v1::ShardStatus& shard : status.shards()) {
      if (!shard.error().empty()) return absl::DataLossError(shard.error());
    }
    deployment.reset();
    // Opening may have changed the catalog. With these marks, a restored shard that rejoins its
    // former peers would conclude that they have lost writes.
    for (int i = 0; i < status.shards_size(); ++i) {
      RETURN_IF_ERROR(RemoveRecursively(path / embedded::GetShardDirectoryName(i) /
                                        shard::PeerMarkStore::kFileName));
    }
    return status;
  }

 private:
  // Opens the data directory at `path`, creating it with `shard_count` shards if it has no index.
  absl::StatusOr<std::unique_ptr<Deployment>> OpenDeployment(const fs::path& path, int shard_count,
                                                             bool merge) const {
    embedded::DeploymentOptions options = options_.deployment;
    options.directory = path;
    options.shard_count = shard_count;
    options.create_if_missing = true;
    options.preload = false;
    options.no_merge |= !merge;
    return Deployment::Open(options);
  }

  // Writes the backup's files to the empty directory `path`, and opens it as a data directory.
  absl::StatusOr<std::unique_ptr<Deployment>> UnpackTo(const fs::path& path) const {
    const int shard_count = generation_.shards_size();
    {
      ASSIGN_OR_RETURN(DataDirectory directory,
                       DataDirectory::Open(path, shard_count, /*create_if_missing=*/true));
      RETURN_IF_ERROR(UnpackGeneration(repository_, generation_,
                                       std::bind_front(&DataDirectory::GetShardPath, &directory),
                                       options_.on_unpack_progress));
      RETURN_IF_ERROR(directory.FinishCreation());
    }
    return OpenDeployment(path, shard_count, /*merge=*/false);
  }

  absl::StatusOr<std::unique_ptr<Deployment>> CreateDeployment(const fs::path& path) const {
    const int shard_count = options_.deployment.shard_count;
    if (shard_count == 0 || shard_count == generation_.shards_size()) return UnpackTo(path);
    ASSIGN_OR_RETURN(auto deployment, OpenDeployment(path, shard_count, /*merge=*/true));
    const fs::path& scratch_directory =
        options_.scratch_directory.empty() ? path : options_.scratch_directory;
    RETURN_IF_ERROR(CopyTo(deployment->broker(), scratch_directory, {}));
    return deployment;
  }

  const Repository& repository_;
  const Generation& generation_;
  const RestoreOptions& options_;
  copy::CopyListener& listener_;
};

}  // namespace

absl::Status RestoreToServer(const Repository& repository, const Generation& generation,
                             Client& server, const RestoreOptions& options,
                             copy::CopyListener& listener) {
  // Fail before the expensive unpacking if the server is unusable.
  RETURN_IF_ERROR(Retrying(options.retry, [&] { return server.ListCollections({}).status(); }));
  return RestoreJob(repository, generation, options, listener)
      .CopyTo(server, options.scratch_directory,
              {.collections = options.collections, .overwrite = options.overwrite});
}

absl::StatusOr<v1::GetStatusResponse> RestoreToDirectory(const Repository& repository,
                                                         const Generation& generation,
                                                         const RestoreOptions& options,
                                                         copy::CopyListener& listener) {
  const RestoreJob job(repository, generation, options, listener);
  absl::StatusOr<v1::GetStatusResponse> status;
  RETURN_IF_ERROR(
      ReplaceIndex(options.deployment.directory, options.overwrite, [&](const fs::path& staging) {
        status = job.BuildIndex(staging);
        return status.status();
      }));
  return status;
}

}  // namespace fieldstone::backup
