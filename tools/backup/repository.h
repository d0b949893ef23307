#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/file.h"
#include "tools/backup/generation.h"

namespace fieldstone::backup {

// The version of the repository's layout. A release reads every version up to its own.
inline constexpr int kFormat = 1;

// Receives the number of bytes processed, and the total.
using ProgressCallback = std::function<void(uint64_t done, uint64_t total)>;

// A directory of numbered backups (generations), which share identical files. Each file is named by
// its checksum, and writing the manifest commits a generation. docs/backup.md has the layout.
//
// File locks allow one writer process at a time. Any number of readers may run concurrently with
// it, and nothing is removed while there is one.
class Repository {
 public:
  enum class Access : uint8_t {
    kRead,
    kModify,
    // As kModify, but also initializes an empty directory, or creates one with mode 0700.
    kCreate,
  };

  struct PruneResult {
    int removed_generation_count = 0;
    uint64_t removed_bytes = 0;
    // The generations that were kept because they belong to another deployment.
    int foreign_generation_count = 0;
  };

  // Passes a file's bytes to the consumer, and returns their expected checksum.
  using Producer = std::function<absl::StatusOr<std::string>(const ChunkConsumer&)>;

  static absl::StatusOr<Repository> Open(const std::filesystem::path& path, Access access);

  // Returns the numbers in ascending order.
  absl::StatusOr<std::vector<int>> ListGenerationNumbers() const;
  // A `number` of zero means the newest. Returns NOT_FOUND if there is no such generation.
  absl::StatusOr<Generation> ReadGeneration(int number) const;
  // Streams `file` to `consume`. Returns DATA_LOSS, possibly after the last byte, if its size or
  // checksum differs from the manifest's.
  absl::Status ReadFile(const Generation::File& file, const ChunkConsumer& consume) const;

  // Stores `file`, replacing any damaged copy, and sets its checksum. Returns DATA_LOSS if the
  // bytes do not match the sender's size and checksum, or are a table that fails RocksDB's
  // checksums.
  absl::Status AddFile(Generation::File& file, const Producer& produce) const;
  // Assigns `generation` the next number, and durably writes its manifest. Its files must have been
  // added.
  absl::Status Commit(Generation& generation) const;
  // Removes all but the newest `keep_count` generations, and the files that those do not list.
  // Removes nothing if one of their manifests is damaged, or, with UNAVAILABLE, while there is a
  // reader. With a `deployment_id`, the generations of other deployments are neither counted nor
  // removed, and every manifest must be readable.
  absl::StatusOr<PruneResult> Prune(int keep_count,
                                    std::optional<uint64_t> deployment_id = std::nullopt) const;

 private:
  Repository(std::filesystem::path path, File format)
      : path_(std::move(path)), format_file_(std::move(format)) {}

  absl::Status Lock(Access access) const;
  absl::Status CheckFormat(Access access) const;
  std::filesystem::path GetManifestPath(int number) const;
  absl::StatusOr<File> CreateIncoming() const;

  std::filesystem::path path_;
  // The file locks are held on this descriptor.
  File format_file_;
};

}  // namespace fieldstone::backup
