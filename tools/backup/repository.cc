#include "tools/backup/repository.h"

#include <algorithm>
#include <limits>
#include <set>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/checksum.h"
#include "common/base/status_macros.h"
#include "rocksdb/sst_file_reader.h"

namespace fieldstone::backup {
namespace {

namespace fs = std::filesystem;

constexpr char kFormatFile[] = "FORMAT";
constexpr char kFormatPrefix[] = "fieldstone backup format ";
constexpr char kFilesDirectory[] = "files";
constexpr char kIncomingFile[] = "incoming";
constexpr char kManifestPrefix[] = "generation-";

constexpr size_t kMaxFormatBytes = 1 << 10;
// About a million files.
constexpr size_t kMaxManifestBytes = 256 << 20;

constexpr int kWriterLock = 0;
// Readers hold it shared, and pruning holds it exclusively.
constexpr int kRemovalLock = 1;

template <typename... Parts>
absl::Status PathError(const fs::path& path, const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(path.string(), " ", parts...));
}

absl::Status NoBackupError(const fs::path& path) {
  return absl::NotFoundError(
      absl::StrCat("there is no backup in ", path.string(),
                   ": give the directory that `fieldstone backup` wrote to"));
}

absl::Status CreateIfUnused(const fs::path& path) {
  if (std::error_code error; !fs::is_directory(path, error)) {
    RETURN_IF_ERROR(CreatePrivateDirectory(path));
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(path));
  if (std::ranges::count(names, kFormatFile) > 0 || std::ranges::all_of(names, IsIgnorableEntry)) {
    return absl::OkStatus();
  }
  return PathError(path,
                   "holds other files, and no backups: give a new or empty directory, or one that "
                   "`fieldstone backup` wrote to");
}

// The transfer checksum cannot detect a table that was already corrupt on the shard's disk.
absl::Status VerifyTableChecksums(const fs::path& path, const std::string& name) {
  rocksdb::SstFileReader table{rocksdb::Options()};
  rocksdb::Status status = table.Open(path);
  if (status.ok()) status = table.VerifyChecksum();
  if (status.ok()) return absl::OkStatus();
  if (!status.IsCorruption()) return absl::FailedPreconditionError(status.ToString());
  return absl::DataLossError(
      absl::StrCat("its table ", name, " fails RocksDB's checksums: run `fieldstone check`"));
}

}  // namespace

absl::StatusOr<Repository> Repository::Open(const fs::path& path, Access access) {
  if (access == Access::kCreate) {
    RETURN_IF_ERROR(CreateIfUnused(path));
  } else if (std::error_code error; !fs::exists(path / kFormatFile, error) && !error) {
    return NoBackupError(path);
  }
  const auto mode = access == Access::kRead ? File::Mode::kRead : File::Mode::kUpdate;
  ASSIGN_OR_RETURN(File format, File::Open(path / kFormatFile, mode));
  Repository repository(path, std::move(format));
  RETURN_IF_ERROR(repository.Lock(access));
  RETURN_IF_ERROR(repository.CheckFormat(access));
  if (access != Access::kRead) RETURN_IF_ERROR(CreateDirectories(path / kFilesDirectory));
  return repository;
}

absl::Status Repository::Lock(Access access) const {
  ASSIGN_OR_RETURN(const bool locked,
                   access == Access::kRead
                       ? format_file_.TryLock(kRemovalLock, File::Lock::kShared)
                       : format_file_.TryLock(kWriterLock, File::Lock::kExclusive));
  if (locked) return absl::OkStatus();
  return PathError(path_, "is in use by another `fieldstone backup`: wait for that to end");
}

absl::Status Repository::CheckFormat(Access access) const {
  ASSIGN_OR_RETURN(const std::string text, format_file_.ReadAll(kMaxFormatBytes));
  if (text.empty() && access == Access::kCreate) {
    RETURN_IF_ERROR(format_file_.Append(absl::StrCat(kFormatPrefix, kFormat, "\n")));
    RETURN_IF_ERROR(format_file_.Sync());
    return SyncDirectory(path_);
  }
  absl::string_view number = text;
  int format = 0;
  if (!absl::ConsumePrefix(&number, kFormatPrefix) || !absl::SimpleAtoi(number, &format) ||
      format < 1) {
    return PathError(path_ / kFormatFile, "is damaged, or is not a backup FORMAT file: expected '",
                     kFormatPrefix, "N'");
  }
  if (format <= kFormat) return absl::OkStatus();
  return PathError(path_, "holds backups of format ", format, ", newer than this program's ",
                   kFormat, ": upgrade Fieldstone");
}

fs::path Repository::GetManifestPath(int number) const {
  return path_ / absl::StrCat(kManifestPrefix, number);
}

absl::StatusOr<std::vector<int>> Repository::ListGenerationNumbers() const {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(path_));
  std::vector<int> numbers;
  for (const std::string& name : names) {
    int number = 0;
    if (absl::SimpleAtoi(absl::StripPrefix(name, kManifestPrefix), &number) && number > 0 &&
        GetManifestPath(number).filename() == name) {
      numbers.push_back(number);
    }
  }
  std::ranges::sort(numbers);
  return numbers;
}

absl::StatusOr<Generation> Repository::ReadGeneration(int number) const {
  if (number == 0) {
    ASSIGN_OR_RETURN(const std::vector<int> numbers, ListGenerationNumbers());
    if (numbers.empty()) return NoBackupError(path_);
    number = numbers.back();
  }
  const absl::StatusOr<File> file = File::Open(GetManifestPath(number), File::Mode::kRead);
  if (absl::IsNotFound(file.status())) {
    return absl::NotFoundError(absl::StrCat(path_.string(), " has no generation ", number,
                                            ": see `fieldstone backup --list`"));
  }
  RETURN_IF_ERROR(file.status());
  ASSIGN_OR_RETURN(const std::string text, file->ReadAll(kMaxManifestBytes));
  absl::StatusOr<Generation> generation = DecodeManifest(text);
  if (generation.ok() && generation->number() != number) {
    generation = absl::DataLossError(
        absl::StrCat("its generation number is ", generation->number(), ", expected ", number));
  }
  if (generation.ok()) return generation;
  return absl::DataLossError(absl::StrCat(GetManifestPath(number).string(),
                                          " is damaged: ", generation.status().message()));
}

absl::Status Repository::ReadFile(const Generation::File& file,
                                  const ChunkConsumer& consume) const {
  const fs::path path = path_ / kFilesDirectory / file.checksum();
  const absl::StatusOr<File> stored = File::Open(path, File::Mode::kRead);
  if (absl::IsNotFound(stored.status())) return absl::DataLossError(path.string() + " is missing");
  RETURN_IF_ERROR(stored.status());
  if (stored->size() != file.size_bytes()) {
    return absl::DataLossError(absl::StrCat(path.string(), " is damaged: it has ", stored->size(),
                                            " bytes, not ", file.size_bytes()));
  }
  Checksum checksum;
  RETURN_IF_ERROR(stored->Read([&](std::string_view bytes) {
    checksum.Add(bytes);
    return consume(bytes);
  }));
  if (checksum.ToHex() == file.checksum()) return absl::OkStatus();
  return absl::DataLossError(path.string() + " is damaged: it does not match its checksum");
}

absl::StatusOr<File> Repository::CreateIncoming() const {
  RETURN_IF_ERROR(RemoveRecursively(path_ / kIncomingFile));
  return File::Open(path_ / kIncomingFile, File::Mode::kCreate);
}

absl::Status Repository::AddFile(Generation::File& file, const Producer& produce) const {
  ASSIGN_OR_RETURN(const File incoming, CreateIncoming());
  const absl::Cleanup cleanup = [this] { RemoveRecursively(path_ / kIncomingFile).IgnoreError(); };
  const auto transfer_error = [&file] {
    return absl::DataLossError(file.name() + " did not arrive as it was sent");
  };
  Checksum checksum;
  uint64_t size = 0;
  const ChunkConsumer store = [&](std::string_view bytes) {
    checksum.Add(bytes);
    size += bytes.size();
    return size > file.size_bytes() ? transfer_error() : incoming.Append(bytes);
  };
  ASSIGN_OR_RETURN(const std::string expected_checksum, produce(store));
  if (size != file.size_bytes() || expected_checksum != checksum.ToHex()) return transfer_error();
  RETURN_IF_ERROR(incoming.Sync());
  if (IsTableName(file.name()))
    RETURN_IF_ERROR(VerifyTableChecksums(path_ / kIncomingFile, file.name()));
  file.set_checksum(expected_checksum);
  return RenamePath(path_ / kIncomingFile, path_ / kFilesDirectory / expected_checksum);
}

absl::Status Repository::Commit(Generation& generation) const {
  ASSIGN_OR_RETURN(const std::vector<int> numbers, ListGenerationNumbers());
  const int last = numbers.empty() ? 0 : numbers.back();
  if (last == std::numeric_limits<int>::max())
    return PathError(path_, "has reached the maximum generation number, ", last);
  generation.set_number(last + 1);
  ASSIGN_OR_RETURN(const std::string text, EncodeManifest(generation));
  RETURN_IF_ERROR(SyncDirectory(path_ / kFilesDirectory));
  ASSIGN_OR_RETURN(const File incoming, CreateIncoming());
  RETURN_IF_ERROR(incoming.Append(text));
  RETURN_IF_ERROR(incoming.Sync());
  RETURN_IF_ERROR(RenamePath(path_ / kIncomingFile, GetManifestPath(generation.number())));
  return SyncDirectory(path_);
}

absl::StatusOr<Repository::PruneResult> Repository::Prune(
    int keep_count, std::optional<uint64_t> deployment_id) const {
  ASSIGN_OR_RETURN(std::vector<int> numbers, ListGenerationNumbers());
  std::ranges::reverse(numbers);
  PruneResult result;
  std::vector<int> expired;
  std::set<std::string> referenced;
  for (const int number : numbers) {
    const absl::StatusOr<Generation> generation = ReadGeneration(number);
    // An unreadable manifest may belong to another deployment.
    if (deployment_id) RETURN_IF_ERROR(generation.status());
    if (deployment_id && generation->deployment_id() != *deployment_id) {
      ++result.foreign_generation_count;
    } else if (keep_count-- <= 0) {
      expired.push_back(number);
      continue;
    }
    RETURN_IF_ERROR(generation.status());
    for (const Generation::Shard& shard : generation->shards()) {
      for (const Generation::File& file : shard.files()) referenced.insert(file.checksum());
    }
  }
  ASSIGN_OR_RETURN(std::vector<std::string> unused, ListDirectory(path_ / kFilesDirectory));
  std::erase_if(unused, [&referenced](const std::string& name) {
    return !Checksum::IsValid(name) || referenced.contains(name);
  });
  result.removed_generation_count = static_cast<int>(expired.size());
  if (expired.empty() && unused.empty()) return result;

  ASSIGN_OR_RETURN(const bool locked, format_file_.TryLock(kRemovalLock, File::Lock::kExclusive));
  if (!locked) return absl::UnavailableError(path_.string() + " is being restored or verified");
  const absl::Cleanup unlock = [this] {
    format_file_.TryLock(kRemovalLock, File::Lock::kNone).IgnoreError();
  };
  // Manifests first, so that a crash leaves none without its files.
  for (const int number : expired) RETURN_IF_ERROR(RemoveRecursively(GetManifestPath(number)));
  RETURN_IF_ERROR(SyncDirectory(path_));
  for (const std::string& name : unused) {
    std::error_code error;
    const uint64_t size = fs::file_size(path_ / kFilesDirectory / name, error);
    if (error) continue;  // Not a regular file, so no backup wrote it.
    RETURN_IF_ERROR(RemoveRecursively(path_ / kFilesDirectory / name));
    result.removed_bytes += size;
  }
  return result;
}

}  // namespace fieldstone::backup
