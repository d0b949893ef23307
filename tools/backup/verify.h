#pragma once

#include <functional>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "tools/backup/repository.h"

// Verifies stored backups against their checksums.
namespace fieldstone::backup {

// All three callbacks are required.
struct VerifyListener {
  ProgressCallback on_progress;
  // Receives the error of each damaged or missing file, once.
  std::function<void(const std::string& message)> on_damage;
  std::function<void(int number, bool is_intact)> on_generation_verified;
};

// Reads every file of the generations `numbers`, once however many of them list it. Returns
// DATA_LOSS, after checking all of them, if any is damaged, and NOT_FOUND if one does not exist.
absl::Status VerifyGenerations(const Repository& repository, std::span<const int> numbers,
                               const VerifyListener& listener);

}  // namespace fieldstone::backup
