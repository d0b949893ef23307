#include "tools/backup/unpack.h"

#include <memory>

#include "absl/strings/str_cat.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "shard/resources.h"
#include "shard/storage/repair.h"
#include "shard/storage/shard_directory.h"

namespace fieldstone::backup {
namespace {

namespace fs = std::filesystem;

absl::Status WriteCurrent(const fs::path& database, const std::string& manifest) {
  ASSIGN_OR_RETURN(const File current, File::Open(database / "CURRENT", File::Mode::kCreate));
  RETURN_IF_ERROR(current.Append(manifest + "\n"));
  return current.Sync();
}

absl::Status WriteShard(const Repository& repository, const Generation::Shard& shard,
                        const fs::path& path, const std::function<void(size_t)>& on_written) {
  ASSIGN_OR_RETURN(const auto target, shard::ShardDirectory::Lock(path));
  RETURN_IF_ERROR(CreateDirectories(target->database()));
  for (const Generation::File& file : shard.files()) {
    ASSIGN_OR_RETURN(const File copy,
                     File::Open(target->database() / file.name(), File::Mode::kCreate));
    RETURN_IF_ERROR(repository.ReadFile(file, [&](std::string_view bytes) {
      on_written(bytes.size());
      return copy.Append(bytes);
    }));
    RETURN_IF_ERROR(copy.Sync());
    if (IsManifestName(file.name())) RETURN_IF_ERROR(WriteCurrent(target->database(), file.name()));
  }
  RETURN_IF_ERROR(SyncDirectory(target->database()));
  return target->AdoptDatabase(shard.storage_format());
}

}  // namespace

absl::Status UnpackGeneration(const Repository& repository, const Generation& generation,
                              const std::function<fs::path(int)>& get_shard_path,
                              const ProgressCallback& on_progress) {
  for (const Generation::Shard& shard : generation.shards()) {
    if (shard.storage_format() <= shard::kStorageFormat) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "the backup's shards are of format ", shard.storage_format(),
        ", newer than this program's ", shard::kStorageFormat, ": upgrade Fieldstone"));
  }
  const uint64_t total = GetTotalBytes(generation);
  uint64_t done = 0;
  constexpr size_t kMemoryBytes = size_t{128} << 20;
  shard::Resources resources(kMemoryBytes);
  const uint64_t restore_id = GenerateRandomId();
  for (int number = 0; number < generation.shards_size(); ++number) {
    const Generation::Shard& shard = generation.shards(number);
    RETURN_IF_ERROR(WriteShard(repository, shard, get_shard_path(number),
                               [&](size_t bytes) { on_progress(done += bytes, total); }));
    RETURN_IF_ERROR(shard::FinishRestore(get_shard_path(number), resources, restore_id));
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::backup
