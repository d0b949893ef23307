#include "tools/backup/verify.h"

#include <cstdint>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"

namespace fieldstone::backup {
namespace {

// Whether each file read so far is intact, by its checksum and size.
using FileResults = std::map<std::pair<std::string, uint64_t>, bool>;

bool VerifyFiles(const Repository& repository, const Generation& generation,
                 const VerifyListener& listener, FileResults& results) {
  const uint64_t total_bytes = GetTotalBytes(generation);
  uint64_t completed_bytes = 0;
  bool is_intact = true;
  for (const Generation::Shard& shard : generation.shards()) {
    for (const Generation::File& file : shard.files()) {
      const auto [result, is_new] = results.try_emplace({file.checksum(), file.size_bytes()});
      if (is_new) {
        const absl::Status status =
            repository.ReadFile(file, [](auto) { return absl::OkStatus(); });
        if (!status.ok()) listener.on_damage(std::string(status.message()));
        result->second = status.ok();
      }
      is_intact = is_intact && result->second;
      listener.on_progress(completed_bytes += file.size_bytes(), total_bytes);
    }
  }
  return is_intact;
}

}  // namespace

absl::Status VerifyGenerations(const Repository& repository, std::span<const int> numbers,
                               const VerifyListener& listener) {
  FileResults results;
  int damaged_count = 0;
  for (const int number : numbers) {
    const absl::StatusOr<Generation> generation = repository.ReadGeneration(number);
    if (absl::IsNotFound(generation.status())) return generation.status();
    if (!generation.ok()) listener.on_damage(std::string(generation.status().message()));
    const bool is_intact =
        generation.ok() && VerifyFiles(repository, *generation, listener, results);
    listener.on_generation_verified(number, is_intact);
    if (!is_intact) ++damaged_count;
  }
  if (damaged_count == 0) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      damaged_count, damaged_count == 1 ? " generation" : " generations",
      " cannot be restored: take a new backup, which also repairs the files that it shares"));
}

}  // namespace fieldstone::backup
